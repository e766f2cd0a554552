import * as z from "zod";
import { Enforced } from "./environment.ts";

export const Sha = z.string().regex(/^[0-9a-f]{40}(?:[0-9a-f]{24})?$/);

/** The SHA-256 of a blob in the store. */
export const Digest = z.string().regex(/^[0-9a-f]{64}$/);

export const Time = z.iso.datetime();

export const Revision = z.object({ commit: Sha, tree: Sha });
export type Revision = z.infer<typeof Revision>;

export const Effort = z.enum(["low", "medium", "high", "max"]);
export type Effort = z.infer<typeof Effort>;

export const Tool = z.enum(["read", "search", "edit", "shell"]);
export type Tool = z.infer<typeof Tool>;

/** Unlike the others, `web` is off unless a role lists it. */
export const RoleTool = z.enum([...Tool.options, "web"]);
export type RoleTool = z.infer<typeof RoleTool>;

/** `input` leaves out `cachedInput`. */
export const Tokens = z.object({ input: z.number(), cachedInput: z.number(), output: z.number() });
export type Tokens = z.infer<typeof Tokens>;

/** An unknown figure is null, never 0. */
export const Usage = z.object({
  tokens: Tokens.nullable(),
  costUsd: z.number().nullable(),
  /** A reply was cut off before it stated its counts, so they were estimated. */
  isEstimate: z.boolean().optional(),
});
export type Usage = z.infer<typeof Usage>;

export const unknownUsage: Usage = { tokens: null, costUsd: null };

export const FailureKind = z.enum(["work", "quota", "auth", "infrastructure"]);
export type FailureKind = z.infer<typeof FailureKind>;

/** What a provider's error meant. `input` is a conversation that is too long or is filtered, and `request` any other bad call. */
export const FailureCause = z.enum([
  "credit",
  "key",
  "model",
  "limit",
  "overload",
  "input",
  "request",
  "address",
  "outage",
]);
export type FailureCause = z.infer<typeof FailureCause>;

/** Which check of the rules the work failed. */
export const FailureCode = z.enum([
  "nothing-changed",
  "protected-path",
  "not-owned",
  "owned-by-other",
  "unmet-signals",
  "conflict",
  "setup-failed",
  "gates-failed",
  "tests-broken",
  "tests-weakened",
]);
export type FailureCode = z.infer<typeof FailureCode>;

export const Failure = z.object({
  kind: FailureKind,
  /** Absent from a failure that a runner reported, and under version 1 of the rules. */
  code: FailureCode.optional(),
  /** Only for a provider's error. */
  cause: FailureCause.optional(),
  /** A sentence or two for people and for the next attempt. */
  reason: z.string(),
  /** A blob of text that the next attempt is shown. */
  evidence: Digest.optional(),
  /** Equal for two failures that are the same but for timings and paths. */
  fingerprint: z.string().optional(),
  /** For `quota`: when the cool-down ends. */
  until: Time.optional(),
});
export type Failure = z.infer<typeof Failure>;

export const AgentCard = z.object({
  agent: z.string(),
  adapter: z.string(),
  version: z.string().nullable(),
  binaryDigest: Digest.nullable(),
  isExperimental: z.boolean().optional(),
  /** The version that its adapter was tried with, if `version` is far from it. */
  triedVersion: z.string().optional(),
  model: z.string().nullable(),
  /** The table that prices its model, unless the operator's `prices` do. */
  priceTable: z.string().nullish(),
  /** There is a budget, and its calls cannot be priced as they are made. */
  isUnmetered: z.boolean().optional(),
  /** A sentence for each thing that the settings or the repository ask for, and that it runs without. */
  omissions: z.array(z.string()).optional(),
  reach: z.object({
    sandbox: z.string(),
    enforced: Enforced.optional(),
    network: z.array(z.string()),
    credentials: z.enum(["gateway", "injected", "key", "login", "none"]),
    mcpServers: z.array(z.string()),
    web: z.boolean().optional(),
  }),
});
export type AgentCard = z.infer<typeof AgentCard>;

/** Something that does not stop a change, but that its reviewer should see. */
export const Notice = z.object({
  kind: z.enum([
    "changed-assertion",
    "changed-tests",
    "changed-behaviour",
    "changed-gate",
    "suspect-test",
    "idle-test",
    "unproven-change",
    "unchecked-tests",
    "suppression",
    "comments-only",
    "special-case",
    "new-dependency",
    "install-script",
    "possible-secret",
    "missing-content",
    "submodule-edit",
    "left-out-file",
    "unportable-name",
    "unmatched-paths",
  ]),
  path: z.string(),
  detail: z.string(),
  /** The first of the left-out files that a build or a test probably made, the unusual ones first. */
  byProducts: z.array(z.string()).optional(),
});
export type Notice = z.infer<typeof Notice>;
