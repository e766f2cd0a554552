import type { Policy } from "../orchestrator/core/model/policy.ts";
import type { Launcher } from "../sandbox/process/launch.ts";
import type { BlobKind } from "../store/store.ts";
import type { WorktreeSource, Worktrees } from "../worktrees/worktree.ts";

/** What it takes to run a repository's gates on `source.commit`. */
export interface GateContext {
  worktrees: Worktrees;
  launcher: Launcher;
  source: WorktreeSource;
  policy: Policy;
  signal: AbortSignal;
  putBlob(kind: BlobKind, content: string | Uint8Array): Promise<string>;
  onOutput(text: string): void;
}
