import { withCurrentRules } from "../../src/orchestrator/core/current-rules.ts";
import { decide } from "../../src/orchestrator/core/decide.ts";
import { foldEvents } from "../../src/orchestrator/core/evolve.ts";
import type { Fact, RunEvent } from "../../src/orchestrator/core/model/events.ts";
import type { TaskOutline } from "../../src/orchestrator/core/model/plan.ts";
import type { Policy, Routing } from "../../src/orchestrator/core/model/policy.ts";
import type { RunSpec } from "../../src/orchestrator/core/model/request.ts";
import type { RunState } from "../../src/orchestrator/core/model/state.ts";
import { sha256 } from "../../src/util/digest.ts";

export const sha = (text: string) => sha256(text).slice(0, 40);

export const routing = (overrides: Partial<Routing> = {}): Routing => ({
  command: {},
  planner: {},
  roles: {},
  environment: {},
  repository: { agent: "first" },
  operator: {},
  auto: {},
  fallback: [],
  ...overrides,
});

export const outline = (id: string, overrides: Partial<TaskOutline> = {}): TaskOutline => ({
  id,
  title: id,
  files: [`${id}.txt`],
  needs: [],
  ...overrides,
});

export function spec(
  tasks: TaskOutline[] | null,
  policy: Partial<Policy> = {},
  overrides: Partial<RunSpec> = {},
): RunSpec {
  const start = { commit: sha("start"), tree: sha("start tree") };
  const spec = withCurrentRules({
    forge: "github",
    repository: "acme/web",
    issue: 1,
    pull: null,
    request: sha256("request"),
    command: "run",
    by: "maintainer",
    authorCanWrite: true,
    baseIsTrusted: true,
    reusesBase: true,
    approvedBy: null,
    parent: null,
    base: { ...start, branch: "main" },
    start,
    branch: "divisi/issue-1-run",
    bundles: [],
    takenIds: [],
    plan: tasks && { digest: sha256("plan"), tasks },
    policy: {
      setup: null,
      gates: [{ name: "test", run: "npm test", timeoutMs: 1000, detected: false, report: null }],
      tests: [],
      protect: [".github/**"],
      approval: "never",
      ownership: "widen",
      parallel: 4,
      maxGates: 4,
      attempts: 3,
      timeoutMs: 1000,
      budgetUsd: null,
      dailyBudgetUsd: null,
      autoFix: 0,
      omittedSteps: [],
      toolchains: [],
      services: [],
      cache: null,
      lfs: "fetch",
      routing: routing(),
      ...policy,
    },
    ...overrides,
  });
  return { ...spec, ...overrides };
}

export function round(tree: string, passes: boolean) {
  const result = passes ? ("passed" as const) : ("failed" as const);
  const verdict = {
    gate: "test",
    result,
    flaky: false,
    durationMs: 1,
    output: sha256(tree),
    fingerprint: null,
    tests: null,
  };
  return { tree, sandbox: "none", setup: null, verdicts: [verdict], blockedHosts: [], notices: [] };
}

export const agentReport = (work: string) => ({
  work,
  failure: null,
  usage: { tokens: null, costUsd: null },
  answer: null,
  transcript: null,
  blockedHosts: [],
});

/** The pure core with a log and a clock, and nothing else. */
export class CoreRun {
  events: RunEvent[] = [];
  state: RunState;
  nowMs = Date.parse("2026-01-01T00:00:00.000Z");

  constructor(data: RunSpec) {
    this.events = decide("run", null, { type: "run.requested", data }, new Date(this.nowMs).toISOString());
    this.state = foldEvents("run", this.events);
  }

  tell(fact: Fact) {
    const events = decide("run", this.state, fact, new Date(this.nowMs).toISOString());
    this.events.push(...events);
    this.state = foldEvents("run", events, this.state);
    return events;
  }
}
