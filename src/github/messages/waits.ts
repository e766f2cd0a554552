import type { RunState } from "../../orchestrator/core/model/state.ts";
import { runStatus } from "../../orchestrator/core/views.ts";
import { openWork, type Work, workId } from "../../orchestrator/core/work.ts";
import type { RunnerRow } from "../../store/store.ts";
import { present, unique } from "../../util/lists.ts";
import { code, prose } from "./safe.ts";
import { orchestrate } from "./words.ts";

/** One sentence for each thing that holds the run up. */
export function waitsOf(run: RunState, runners: Pick<RunnerRow, "agents">[]): string[] {
  const work = openWork(run);
  return unique(
    present([
      runStatus(run) === "awaiting-approval" &&
        `Waiting for approval of the plan: ${orchestrate("approve")} starts it, and ${orchestrate("cancel")} discards it.`,
      ...work.map(timedWait),
      ...work.map(({ id }) => Object.hasOwn(run.delays, id) && `Delayed: ${prose(run.delays[id] ?? "")}`),
      ...work.map((piece) => missingRunner(piece, runners)),
    ]),
  );
}

function timedWait(work: Work): string | null {
  if (work.kind !== "wait" || work.id === workId.approval) return null;
  const { task, until, reason } = work.wait;
  if (work.id === workId.stopping) return prose(reason);
  return `${task ? code(task) : "The planner"} waits until ${until.slice(0, 16).replace("T", " ")} UTC. ${prose(reason)}`;
}

function missingRunner(work: Work, runners: Pick<RunnerRow, "agents">[]): string | null {
  if (!["base", "plan", "attempt", "gates", "proof"].includes(work.kind)) return null;
  if (runners.length === 0) return "No runner is online. The run goes on when the operator starts `divisi runner`.";
  const agent = "call" in work ? work.call.route.agent : null;
  if (agent === null || runners.some(({ agents }) => agents.includes(agent))) return null;
  return `No runner has the agent ${code(agent)}. The run goes on when the operator starts one that does.`;
}
