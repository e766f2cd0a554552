import { listed } from "../../../util/text.ts";
import type { Decision } from "../model/events.ts";
import type { RunState } from "../model/state.ts";
import { protectedEntries } from "../ownership.ts";
import { later, longestWaitMs } from "../time.ts";
import { workId } from "../work.ts";

export function settleApproval(run: RunState): Decision | undefined {
  if (!run.plan || run.halt) return undefined;
  if (run.approval.status === "waiting" && !run.waits.some(({ work }) => work === workId.approval)) {
    const until = later(run.now, longestWaitMs);
    return {
      type: "wait.started",
      data: { work: workId.approval, task: null, until, reason: "The plan needs approval." },
    };
  }
  if (run.approval.status !== "undecided") return undefined;

  const { forge, command, policy } = run.terms;
  if (forge === "local") return waive("A local run asks for no approval.");
  if (["drop", "regate", "carry", "apply"].includes(command)) return waive("The run has no plan of its own.");
  if (command === "plan") return hold(["The plan was asked for first."]);
  if (policy.approval === "always") return hold(["The settings say `approval: always`."]);
  if (policy.approval === "never") return waive("The settings say `approval: never`.");

  const reasons = concerns(run);
  if (reasons.length > 0) return hold(reasons);
  const dependsOnBase = policy.gates.some(({ report }) => !report);
  return dependsOnBase && !run.base.round ? undefined : waive("Nothing in the plan calls for it.");
}

export function mayStartTasks({ approval }: RunState): boolean {
  return approval.status === "approved" || approval.status === "waived";
}

function concerns({ terms, tasks, base }: RunState): string[] {
  const outlines = tasks.map(({ outline }) => outline);
  const owned = outlines.flatMap((task) => protectedEntries(task, terms.policy.protect));
  // A retry's tasks may be a planner's that nobody ever approved.
  const byPlanner = !terms.plan || terms.command === "retry";
  const changeTests = outlines.filter(({ changesTests }) => byPlanner && changesTests).map(({ id }) => id);
  const blind = (base.round?.verdicts ?? []).filter(({ result, tests }) => result !== "passed" && !tests);
  return [
    !terms.authorCanWrite && "The issue's author does not have write access.",
    owned.length > 0 && `The plan owns protected paths: ${listed(owned)}.`,
    changeTests.length > 0 && `The planner set \`changesTests\` on ${listed(changeTests)}.`,
    blind.length > 0 &&
      `Red on the base with no report, and so unable to block a task: ${listed(blind.map(({ gate }) => gate))}.`,
  ].filter((reason) => reason !== false);
}

function hold(reasons: string[]): Decision {
  return { type: "approval.requested", data: { reasons } };
}

function waive(reason: string): Decision {
  return { type: "approval.waived", data: { reason } };
}
