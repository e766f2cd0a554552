import fc from "fast-check";
import { expect, test } from "vitest";
import { decide } from "../../src/orchestrator/core/decide.ts";
import { foldEvents } from "../../src/orchestrator/core/evolve.ts";
import { type Fact, isFact, type RunEvent } from "../../src/orchestrator/core/model/events.ts";
import type { Origin } from "../../src/orchestrator/core/model/plan.ts";
import type { Policy } from "../../src/orchestrator/core/model/policy.ts";
import type { RunKind } from "../../src/orchestrator/core/model/run-kinds.ts";
import type { RunState } from "../../src/orchestrator/core/model/state.ts";
import { upgradeEvent } from "../../src/orchestrator/core/upgrade.ts";
import { agentCalls, costUsd, findTask, isLive, landedTasks } from "../../src/orchestrator/core/views.ts";
import { openWork } from "../../src/orchestrator/core/work.ts";
import { sha256 } from "../../src/util/digest.ts";
import { CoreRun, outline, routing, sha, spec } from "./run-builder.ts";
import { SimulatedWorld } from "./simulated-world.ts";

const firstSeed = Number(process.env.SEED ?? 1);
const seeds = Number(process.env.SEEDS ?? (process.env.SEED ? 1 : 400));

test("runs keep their invariants when facts are reordered, repeated and dropped, and the server restarts", () => {
  const seen = new Set<string>();
  for (let seed = firstSeed; seed < firstSeed + seeds; seed += 1) {
    try {
      const { events, state } = simulate(seed);
      for (const event of events) seen.add(event.type === "run.ended" ? event.data.status : event.type);
      for (const { outline, end } of state.tasks)
        seen.add(`${outline.repairsReview ? "repair" : outline.origin?.kind} ${end?.status}`);
      if (state.tasks.some(({ outline }) => outline.repairsReview)) seen.add(`repaired ${state.outcome?.status}`);
      if (state.spec.command === "review") seen.add(`only reviewed ${state.outcome?.status}`);
      if (state.steering.length > 0) seen.add(`steered ${state.outcome?.status}`);
      if (state.steering.length === 10) seen.add("steered to the limit");
    } catch (cause) {
      throw new Error(`Replay this failure with: SEED=${seed} npx vitest run test/orchestrator/simulation`, { cause });
    }
  }
  const rare = [
    "succeeded",
    "partial",
    "failed",
    "cancelled",
    ...["needs-input", "answered", "undefined blocked", "undefined no-change"],
    "candidate.set-aside",
    "candidate.withdrawn",
    "agent.stopped",
    "task.added",
    ...["review.failed", "repair landed", "repair failed", "repaired succeeded", "repaired partial"],
    ...["only reviewed no-change", "only reviewed failed"],
    ...["steered succeeded", "steered partial", "steered to the limit"],
    ...["carry landed", "carry failed", "drop dropped", "drop failed"],
    ...["resolve landed", "resolve failed", "apply no-change", "apply failed"],
  ];
  if (seeds >= 400) expect([...seen]).toEqual(expect.arrayContaining(rare));
});

function simulate(seed: number) {
  const [numbers = []] = fc.sample(fc.noBias(fc.array(fc.nat(), { minLength: 997, maxLength: 997 })), {
    seed,
    numRuns: 1,
  });
  let rolls = 0;
  const roll = (sides: number) => (numbers[rolls++ % numbers.length] ?? 0) % sides;
  const world = new SimulatedWorld(roll);
  const run = new CoreRun(randomTerms(roll));
  const inFlight: Fact[] = [];
  const delivered: Fact[] = [];
  const stepsPerInstruction = [3, 30, 30, 60][roll(6)];
  let taken = new Set<string>();

  for (let steps = 0; !run.state.outcome; steps += 1) {
    expect(steps, "the run ends").toBeLessThan(5000);
    expect(openWork(run.state), "an unfinished run waits for something").not.toEqual([]);
    for (const work of openWork(run.state).filter(({ id }) => !taken.has(id))) {
      taken.add(work.id);
      inFlight.push(...world.answer(run.state, work));
    }
    if (roll(200) === 0) inFlight.push({ type: "cancel.requested", data: { by: "maintainer", reason: "Cancelled." } });
    if (stepsPerInstruction && roll(stepsPerInstruction) === 0) {
      inFlight.push({ type: "run.steered", data: { id: `${steps}`, by: "maintainer", text: `Mind ${steps}.` } });
    }
    if (run.state.approval.status === "waiting" && run.state.plan) {
      inFlight.push({
        type: "plan.approved",
        data: { by: "maintainer", request: run.state.spec.request, plan: run.state.plan.digest },
      });
    }

    const [fact] =
      roll(6) === 0 && delivered.length > 0
        ? [delivered[roll(delivered.length)]]
        : inFlight.splice(roll(inFlight.length || 1), 1);
    if (!fact || roll(40) === 0) {
      // What was lost is done again, from nothing but the stored events.
      const stored = JSON.parse(JSON.stringify(run.events)).map(upgradeEvent);
      expect(foldEvents("run", stored)).toEqual(run.state);
      taken = new Set();
    } else if (roll(15) !== 0) {
      run.nowMs += roll(5000);
      const before = run.state;
      delivered.push(fact);
      checkInvariants(before, run.tell(fact), run.state, world);
    }
  }

  expect(run.state.tasks.every(({ end }) => end)).toBe(true);
  checkReviewedOutcome(run.state);
  checkResults(run.state);
  checkSteeredOutcome(run);
  expect(replayed(run.events)).toEqual(run.events);
  return run;
}

function randomTerms(roll: (sides: number) => number) {
  const ids = ["a", "b", "c", "d", "e", "f"].slice(0, 1 + roll(6));
  const tasks = ids.map((id, index) =>
    outline(id, {
      needs: ids.slice(0, index).filter(() => roll(4) === 0),
      files: [roll(4) === 0 ? "shared.txt" : `${id}.txt`],
      ...(roll(6) === 0 && { race: ["first", "second"] }),
    }),
  );
  const policy: Partial<Policy> = {
    parallel: 1 + roll(4),
    maxGates: 1 + roll(3),
    attempts: 1 + roll(3),
    budgetUsd: roll(5) === 0 ? 1 + roll(5) : null,
    approval: roll(4) === 0 ? "always" : "auto",
    review: { when: roll(5) ? "auto" : "always", repairs: roll(3), isSet: true },
    routing: routing({ fallback: roll(2) ? [{ agent: "second" }] : [] }),
  };
  const followUp = (command: RunKind, origin: (id: string) => Origin, count = tasks.length) => {
    const followed = tasks.slice(0, count).map(({ race: _, ...task }) => ({ ...task, origin: origin(task.id) }));
    return spec(followed, policy, { command, pull: 2 });
  };
  const change = (id: string) => ({ from: sha(`before ${id}`), to: sha(`after ${id}`) });
  switch (roll(14)) {
    case 0:
      return followUp("carry", (id) => ({ kind: "carry", ...change(id), agent: "first" }));
    case 1:
      return followUp("drop", (id) => ({ kind: "drop", undo: roll(4) ? change(id) : null }));
    case 2:
      return followUp("fix", () => ({ kind: "resolve", commit: sha("moved") }), 1);
    case 3:
      return followUp("apply", () => ({ kind: "apply", artifact: sha256("saved plan") }), 1);
    case 4:
      return spec(null, policy);
    case 5: {
      const resumed = tasks.map(({ race: _, ...task }, index) =>
        index < 2 ? { ...task, origin: { kind: "carry" as const, ...change(task.id), agent: "first" } } : task,
      );
      return spec(resumed, policy, { command: "retry", pull: roll(2) ? 2 : null });
    }
    case 6:
      return spec([], policy, { command: "review", pull: 2 });
    default:
      return spec(tasks, policy, { plan: { digest: sha256("plan"), tasks, criteria: roll(4) ? ["It works"] : [] } });
  }
}

function checkInvariants(before: RunState, events: RunEvent[], run: RunState, world: SimulatedWorld) {
  const { policy, command } = run.spec;
  const landed = landedTasks(run);
  const check = (invariant: string, holds: boolean) => holds || expect.fail(`Broken: ${invariant}`);

  check("only a green tree lands", world.isGreen(run.tip.tree));
  check(
    "a verdict belongs to the tree that landed",
    landed.every(({ landing }) => landing.round.tree === landing.tree),
  );
  check(
    "the tip holds what landed, once, and nothing else",
    `${world.attemptsIn(run.tip.tree)}` === `${landed.map(({ landing, outline }) => landing.attempt ?? outline.id)}`,
  );
  check(
    "no protected change lands",
    landed.every(
      ({ attempts, landing }) =>
        attempts.find(({ work }) => work === landing.attempt)?.report?.change?.files[0] !== ".github/divisi.yml",
    ),
  );
  if (command === "carry") {
    const ids = landed.map(({ outline }) => outline.id);
    check("carried changes land in their order", `${ids}` === `${ids.toSorted()}`);
  }
  if (run.tasks.some(({ outline, end }) => outline.origin?.kind === "carry" && !end)) {
    check(
      "new work waits for carried work",
      run.tasks.every(({ outline, attempts }) => outline.origin || attempts.length === 0),
    );
  }
  if (command === "drop") check("no agent works on a drop", agentCalls(run).length === 0);
  if (command === "review") {
    check("a review on request gates and repairs nothing", !run.base.round && run.tasks.length === 0);
    const hasVerdict = run.reviewerCalls.some(({ report }) => report?.review);
    check("a review on request needs a verdict to end well", run.outcome?.status !== "no-change" || hasVerdict);
  }
  if (command === "apply") check("a saved plan is applied once", agentCalls(run).length <= 1);
  check("`parallel` holds", agentCalls(run).filter(isLive).length <= policy.parallel);
  check("`maxGates` holds", run.queue.filter(({ gating }) => gating).length <= policy.maxGates);
  check("a task has one candidate at a time", new Set(run.queue.map(({ task }) => task)).size === run.queue.length);
  check(
    "overlapping tasks take turns",
    run.tasks.filter(({ end, attempts, outline }) => !end && attempts.length > 0 && outline.files[0] === "shared.txt")
      .length <= 1,
  );
  for (const call of agentCalls(before).filter(({ report }) => report)) {
    check("a finished attempt is never done again", !openWork(run).some(({ id }) => id === call.work));
  }
  for (const { outline: task, attempts, end } of run.tasks) {
    const spent = attempts.filter(({ failure }) => failure?.kind === "work").length;
    check("`attempts` holds", spent <= Math.max(policy.attempts, task.race?.length ?? 0));
    check(
      "a task starts after its needs",
      attempts.length === 0 ||
        task.needs.every((need) => ["landed", "no-change"].includes(findTask(run, need).end?.status ?? "")),
    );
    const gaveUp = attempts.filter(
      ({ report }) => !report?.failure && ["blocked", "question"].includes(report?.result?.status ?? ""),
    );
    check(
      "nothing lands from an agent that gave up",
      gaveUp.every(({ accepted }) => !accepted),
    );
    check(
      "no attempt follows one that gave up, but for a race",
      gaveUp.every((attempt) => attempts.length <= Math.max(attempts.indexOf(attempt) + 1, task.race?.length ?? 0)),
    );
    check(
      "an ended task stays as it ended",
      [undefined, end?.status].includes(before.tasks.find(({ outline }) => outline.id === task.id)?.end?.status),
    );
  }
  const instructions = run.steering.map(({ id }) => id);
  check("an instruction is recorded once", new Set(instructions).size === instructions.length);
  check("the limit on instructions holds", instructions.length <= 10);
  const repairs = run.tasks.filter(({ outline }) => outline.repairsReview);
  check("`repairs` holds", repairs.length <= (policy.review?.repairs ?? 0));
  const planned = run.plan?.tasks.flatMap(({ files }) => files) ?? [];
  for (const { outline, attempts } of repairs) {
    const changed = attempts.flatMap(({ accepted, report }) => (accepted && report?.change?.files) || []);
    check(
      "a repair keeps to the plan's files",
      [...outline.files, ...changed].every((file) => planned.includes(file)),
    );
  }
  const reviewed = run.reviewerCalls.flatMap(({ report }) => report?.review?.tree ?? []);
  check("no tree is reviewed twice", new Set(reviewed).size === reviewed.length);
  if (events.some(({ type }) => type === "review.started")) {
    check("a review waits for all other work", openWork(run).length === 1 && run.tasks.every(({ end }) => end));
  }
  if (events.some(({ type }) => type === "attempt.started" || type === "review.started")) {
    const needsApproval = policy.approval === "always" && !["carry", "apply", "review"].includes(command);
    check("nothing starts unapproved", !needsApproval || run.approval.status === "approved");
    check(
      "nothing starts after a cancel or past the budget",
      !run.cancel && (costUsd(agentCalls(run)) ?? 0) < (policy.budgetUsd ?? Infinity),
    );
  }
}

function checkReviewedOutcome({ spec, plan, tip, reviewerCalls, outcome }: RunState) {
  const isAskedFor = spec.policy.review?.when === "always" || Boolean(plan?.criteria?.length);
  if (outcome?.status !== "succeeded" || !isAskedFor || spec.command === "drop") return;
  const review = reviewerCalls.at(-1)?.report?.review;
  expect(review?.tree, "a run succeeds only with a verdict on its last tree").toBe(tip.tree);
  expect([review?.criteria.filter(({ met }) => !met), review?.findings.filter(({ blocking }) => blocking)]).toEqual([
    [],
    [],
  ]);
}

function checkResults({ tasks, outcome, reviewerCalls }: RunState) {
  const planned = tasks.filter(({ outline }) => !outline.repairsReview);
  if (outcome?.status === "needs-input") expect(tasks.filter(({ landing }) => landing)).toEqual([]);
  if (outcome?.status !== "succeeded") return;
  for (const { attempts, landing, end } of planned) {
    const said = attempts.find(({ work }) => work === landing?.attempt)?.report?.result?.status;
    expect(said, "partial work never succeeds").not.toBe("partial");
    if (end?.status === "no-change") expect(reviewerCalls, "a claim needs a review").not.toEqual([]);
  }
}

function checkSteeredOutcome({ state: { reviewerCalls, outcome }, events }: CoreRun) {
  if (outcome?.status !== "succeeded") return;
  const met = reviewerCalls.at(-1)?.report?.review?.criteria.filter(({ met }) => met) ?? [];
  const unplanned = events.slice(events.findLastIndex(({ type }) => type === "plan.started") + 1);
  const unjudged = unplanned.filter(
    ({ type, data }) => type === "run.steered" && !met.some(({ text }) => text.endsWith(data.text)),
  );
  expect(
    unjudged,
    "a run succeeds only if its last review found each instruction followed that its planner lacked",
  ).toEqual([]);
}

function replayed(events: RunEvent[]) {
  let state: RunState | null = null;
  return events.filter(isFact).flatMap(({ at, ...fact }) => {
    const decided = decide("run", state, fact as Fact, at);
    state = foldEvents("run", decided, state);
    return decided;
  });
}
