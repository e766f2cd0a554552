import type { AgentSettings } from "../config/settings.ts";
import type { FailureKind, Tokens, Tool } from "../orchestrator/core/model/values.ts";

/** What stands in for an adapter's tool or service while the conformance suite drives it. */
export interface ConformanceCase {
  tool?: FakeTool;
  /** Starts a fake server, or writes a fake that `tool` cannot describe. It is called anew for each attempt. */
  setUp?(scene: Scene): Promise<StandIn> | StandIn;
  /** The operator's settings for the agent. Every provider's key is set to a dummy. */
  settings?: AgentSettings;
  env?: Record<string, string>;
  /** The repository's files. */
  files?: Record<string, string>;
  /** What the adapter must find in `tool.prints`, or in the server's replies. */
  tokens?: Tokens;
  /**
   * Text that the adapter must give its tool, in arguments, variables or files. It is asked for effort `low`, has the
   * MCP server `conformance`, and has a role that allows only `read`.
   */
  handsOn?: string[];
  /** Tools that it never has, so that `invoke` need do nothing to withhold them. */
  lacks?: Tool[];
  /** `plan`: an outcome with no change to files, from a tool that takes no prompt. Default `change`. */
  delivers?: "change" | "plan";
}

/** A script that takes its prompt as the real tool does, writes `scene.file` and prints what the real tool would. */
export interface FakeTool {
  /** `after` names the flag before the prompt, and `fileAfter` the flag before a file that holds it. */
  prompt: "stdin" | "last-argument" | { after: string } | { fileAfter: string };
  /** What it prints for `--version`. */
  versionText?: string;
  /** Its stdout on success. Default: the answer as it is. */
  prints?(answer: string): string;
  /** Arguments without which the real tool would stop to ask, or do nothing, in a task. */
  requires?: string[];
  /** Files that the real tool leaves in the worktree. None may land. */
  leaves?: string[];
  /** How the real tool ends on each kind of failure that can be told from its output. */
  failures?: Partial<Record<FailureKind, { stdout?: string; stderr?: string; code: number }>>;
}

export interface Scene {
  phase: "plan" | "task";
  /** The stand-in must change this file in a task, and nothing else. */
  file: { path: string; content: string };
  /** It must give this as its answer. */
  answer: string;
  /** An empty folder that the agent can read. It is first on PATH. */
  folder: string;
}

export interface StandIn extends Partial<AsyncDisposable> {
  settings?: AgentSettings;
  env?: Record<string, string>;
  /** All the text that a server was sent. Without it, the prompt must have been appended to `scene.file`. */
  received?(): string;
}
