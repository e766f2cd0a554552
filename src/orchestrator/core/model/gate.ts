import * as z from "zod";
import { Digest, Notice, Sha } from "./values.ts";

export const Setup = z.object({
  run: z.string(),
  detected: z.boolean(),
  /** The projects that a detected set-up installs. The commands come from each tree's own manifests. */
  projects: z.array(z.object({ detector: z.string(), folder: z.string() })).optional(),
  /**
   * Only on a detected install that builds none of the repository's own code. `keyFiles` are globs of every manifest
   * and lock file; `folders` are globs of what the install makes, in the checkout or (after `~/`) in the home.
   */
  reuse: z.object({ keyFiles: z.array(z.string()), folders: z.array(z.string()) }).optional(),
});
export type Setup = z.infer<typeof Setup>;

/** How to get per-test results from a gate. */
export const GateReport = z.object({
  format: z.enum(["junit", "tap", "go-json", "cargo", "jest-json", "unittest"]),
  /** A glob in the checkout. Without it, the report is the output, or what `command` writes to `$DIVISI_REPORTS`. */
  files: z.string().optional(),
  /** What runs in place of a detected gate's `run`: the same command, asking its runner for the report. */
  command: z.string().optional(),
});
export type GateReport = z.infer<typeof GateReport>;

export const Gate = z.object({
  name: z.string(),
  /** The command as a person would type it. */
  run: z.string(),
  timeoutMs: z.number(),
  detected: z.boolean(),
  report: GateReport.nullable(),
});
export type Gate = z.infer<typeof Gate>;

export const Verdict = z.object({
  gate: z.string(),
  /** `not-run`: its set-up failed, or its command could not start. */
  result: z.enum(["passed", "failed", "not-run"]),
  /** It failed, and then passed in a second clean checkout. */
  flaky: z.boolean(),
  durationMs: z.number(),
  /** A blob of its output. */
  output: Digest,
  /** On a failure: equal for two that are the same but for timings and paths. Null when it printed nothing. */
  fingerprint: z.string().nullable(),
  /** `list` is a blob with each test's result. Null when there was no report. */
  tests: z.object({ passed: z.number(), failed: z.number(), skipped: z.number(), list: Digest }).nullable(),
});
export type Verdict = z.infer<typeof Verdict>;

export const SetupResult = z.object({ ok: z.boolean(), reused: z.boolean(), durationMs: z.number(), output: Digest });
export type SetupResult = z.infer<typeof SetupResult>;

/** A host that a sandbox tried to reach, and the phase whose `network` list would allow it. */
export const BlockedHost = z.object({ host: z.string(), phase: z.enum(["setup", "agent", "gates"]) });
export type BlockedHost = z.infer<typeof BlockedHost>;

/** Set-up and every gate, on one exact tree in a clean checkout. It has one verdict for each gate. */
export const Round = z.object({
  tree: Sha,
  sandbox: z.string(),
  setup: SetupResult.nullable(),
  verdicts: z.array(Verdict),
  blockedHosts: z.array(BlockedHost),
  /** Submodules and LFS content that the checkout lacked. */
  notices: z.array(Notice),
});
export type Round = z.infer<typeof Round>;

/** A candidate's tests and gate definitions, compared with its parent's. A long list is truncated, and says so. */
export const TestIntegrity = z.object({
  /** Tests that passed in the parent and fail now. */
  broken: z.array(z.object({ gate: z.string(), test: z.string() })),
  /** One sentence for each lost or skipped test and each altered gate, which the next attempt can act on. */
  weakened: z.array(z.string()),
  addsTests: z.boolean(),
  notices: z.array(Notice),
});
export type TestIntegrity = z.infer<typeof TestIntegrity>;

/** How a task's new tests did on its parent's code. */
export const Proof = z.enum(["failed-before", "passed-before", "unknown"]);
export type Proof = z.infer<typeof Proof>;
