import type { ChildProcess } from "node:child_process";
import type { Folders } from "../adapters/invocation.ts";
import type { NetworkRules, Target } from "./network/rules.ts";
import type { Launch, SandboxDirs } from "./process/launch.ts";

/** A way to confine a process. The launcher decides what it may have, and watches it. */
export interface Sandbox {
  readonly name: string;
  canOverlay(): boolean;
  inside(place: SandboxDirs): Folders;
  start(confinement: Confinement): Promise<Running>;
}

export interface Confinement {
  /** Unique to the launch. */
  mark: string;
  place: SandboxDirs;
  command: string;
  args: string[];
  /** The whole environment. */
  env: Record<string, string>;
  /** An open file, or none. */
  stdin: number | "ignore";
  /** Host paths that appear read-only where they are, less what is hidden. Missing ones are left out. */
  shown: string[];
  /** These appear whole, wherever they come from. */
  mounts: NonNullable<Launch["mounts"]>;
  network: NetworkRules;
  onBlocked(target: Target): void;
}

/** Dispose of it once it has ended. */
export interface Running extends AsyncDisposable {
  child: Pick<ChildProcess, "stdout" | "stderr">;
  /** SIGTERM to all its processes. From then on `ended` waits for each of them. */
  terminate(): void;
  kill(): void;
  /** Settles when the command and all that it started are gone. It rejects if the sandbox itself failed. */
  ended: Promise<{ started: boolean; code: number | null }>;
}

/** For a command that the system refuses outright. */
export const neverStarted: Running = {
  child: { stdout: null, stderr: null },
  terminate(): void {},
  kill(): void {},
  ended: Promise.resolve({ started: false, code: null }),
  async [Symbol.asyncDispose](): Promise<void> {},
};
