import type { BlockedHost } from "../orchestrator/model/gate.ts";
import type { AgentCard, Effort, FailureKind, Tool, Usage } from "../orchestrator/model/values.ts";
import type { Worktree } from "../runner/worktrees/worktree.ts";
import type { Adapter, Configured } from "./definition.ts";

declare const resolved: unique symbol;

/** The built-in adapters and plugins, with the operator's settings. */
export interface Agents {
  /** Every name, in the registry's spelling. */
  names(): string[];
  /** Null for an unknown name. Letter case, aliases, and `-` against `_` make no difference. */
  find(name: string): Agent | null;
  /** Those whose tool and credentials are here, in the order that `auto` prefers. It starts no process. */
  usable(): Agent[];
}

/** Only the registry makes one, so that a plain name can never reach the launcher. */
export interface Agent {
  readonly [resolved]: true;
  readonly name: string;
  readonly adapter: Adapter;
  readonly configured: Configured;
  /** Whether `auto` may choose it. */
  readonly automatic: boolean;
  readonly choosesModel: boolean;
  readonly canPlan: boolean;
  /** For a tool that takes its prompt only as an argument. */
  readonly maxPromptBytes: number | null;
  /** The variables that hold its credentials. */
  readonly secretVariables: string[];
  /** Why it cannot run on this machine, with the remedy; null when it can. */
  obstacle(): string | null;
}

/** One use of an agent, to plan or to work. */
export interface Assignment {
  repository: string;
  worktree: Worktree;
  run: string;
  /** Null for the planner. `number` counts the task's attempts from 1. */
  task: { id: string; title: string; files: string[]; number: number } | null;
  prompt: string;
  model: string | null;
  effort: Effort | null;
  /** Null for all of them. */
  tools: Tool[] | null;
  /** A saved infrastructure plan that a maintainer approved. */
  apply?: Uint8Array;
  timeoutMs: number;
  signal: AbortSignal;
  /** Awaited before anything is spent. */
  onLaunch(card: AgentCard): Promise<void>;
  /** The cost so far, whenever it is seen to grow. */
  onSpend(usd: number): void;
  /** After each model call that the gateway has counted. */
  onModelCall?(): void;
  onOutput(text: string): void;
}

/** All its text is masked. */
export interface AgentResult {
  /** `retryAfterMs` is the provider's word on a `quota`. An `auth` reason names the variable. */
  failure: { kind: FailureKind; reason: string; retryAfterMs?: number } | null;
  answer: string;
  transcript: string;
  usage: Usage;
  blockedHosts: BlockedHost[];
  /** Globs of files that the tool leaves behind, which must not land. */
  strays: string[];
  /** Set by a tool whose work is no change to files; `artifact` is its saved plan. */
  outcome?: { artifact: Uint8Array | null };
}

export type RunAgent = (agent: Agent, assignment: Assignment) => Promise<AgentResult>;
