import { expect, test } from "vitest";
import type { Policy } from "../../src/orchestrator/core/model/policy.ts";
import type { RunSpec } from "../../src/orchestrator/core/model/request.ts";
import { reviewerRoutes } from "../../src/orchestrator/core/routing.ts";
import { isDealtWith } from "../../src/orchestrator/core/steering.ts";
import { openWork } from "../../src/orchestrator/core/work.ts";
import { sha256 } from "../../src/util/digest.ts";
import { agentReport, CoreRun, outline, round, routing, spec } from "./run-builder.ts";
import { SimulatedWorld } from "./simulated-world.ts";

/** A run of one task with one criterion, in which all goes well until the review. */
function untilReview(policy: Partial<Policy> = {}, overrides: Partial<RunSpec> = {}) {
  const plan = { digest: sha256("plan"), tasks: [outline("a")], criteria: ["It works"] };
  const review = { when: "auto" as const, repairs: 1, isSet: false };
  const run = new CoreRun(spec(null, { review, ...policy }, { plan, ...overrides }));
  const world = new SimulatedWorld((sides) => sides - 1);
  for (let [work] = openWork(run.state); work && work.kind !== "review"; [work] = openWork(run.state)) {
    for (const fact of world.answer(run.state, work)) run.tell(fact);
  }
  return run;
}

test.each([
  ["`review: never`", { review: { when: "never" as const, repairs: 1, isSet: true } }, {}],
  ["a plan with no criteria", {}, { plan: { digest: sha256("plan"), tasks: [outline("a")] } }],
  ["version 1 of the rules", {}, { rules: 1 }],
])("there is no review with %s", (_, policy, overrides) => {
  const { state } = untilReview(policy, overrides);
  expect(state).toMatchObject({ outcome: { status: "succeeded" }, reviewerCalls: [] });
});

test("a budget that the tasks have spent leaves the run partial, with no reviewer started", () => {
  const { state } = untilReview({ budgetUsd: 1 });
  expect(state.outcome).toMatchObject({ status: "partial", reason: expect.stringMatching(/budget.*no review/) });
  expect(state.reviewerCalls).toEqual([]);
});

test("a rate-limited reviewer is waited for, and given up after a day", () => {
  const run = untilReview();
  const failure = { kind: "quota" as const, reason: "Limited.", until: "2026-01-03T00:00:00.000Z" };
  run.tell({ type: "review.answered", data: { ...agentReport("reviewer-1"), failure, review: null } });
  expect(openWork(run.state)).toMatchObject([{ kind: "wait", wait: { until: "2026-01-02T00:00:00.000Z" } }]);

  run.tell({ type: "wait.ended", data: { work: "wait-1" } });
  expect(run.state.outcome).toMatchObject({ status: "partial", reason: expect.stringContaining("no usable review") });
});

test.each([
  [{}, "first", null],
  [{ planner: { agent: "planner", model: "big" } }, "planner", "big"],
  [{ planner: { agent: "planner" }, reviewer: { model: "strict" } }, "planner", "strict"],
  [{ command: { agent: "chosen" }, planner: { agent: "planner" } }, "chosen", null],
  [{ command: { agent: "chosen", model: "small" }, reviewer: { agent: "judge" } }, "judge", null],
])("with %j the reviewer is %s", (settings, agent, model) => {
  expect(reviewerRoutes(routing(settings))[0]).toMatchObject({ agent, model });
});

test.each([
  ["never", true],
  ["always", false],
] as const)("with `approval: %s`, whether a fresh plan deals with an instruction is %s", (approval, isDone) => {
  const run = new CoreRun(
    spec(null, { approval }, { instructions: [{ id: "1", by: "maintainer", text: "Be kind." }] }),
  );
  run.tell({ type: "base.gated", data: round(run.state.tip.tree, true) });
  const [planner] = openWork(run.state);
  const plan = { digest: sha256("plan"), tasks: [outline("a")] };
  run.tell({ type: "plan.answered", data: { ...agentReport(planner?.id ?? ""), plan } });
  expect(run.state.steering.map((each) => isDealtWith(run.state, each))).toEqual([isDone]);
});
