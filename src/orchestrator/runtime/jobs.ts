import * as z from "zod";
import type { Lane, NewJob } from "../../store/queue.ts";
import type { RunState } from "../core/model/state.ts";
import type { Work } from "../core/work.ts";

/** A job only points at a piece of open work. The rest is read from the run when the job is taken. */
export const WorkJob = z.object({ run: z.string(), work: z.string() });

const lanes: Record<Work["kind"], Lane> = {
  plan: "agents",
  attempt: "agents",
  base: "gates",
  gates: "gates",
  proof: "gates",
  merge: "control",
  review: "control",
  "base-check": "control",
  wait: "control",
};

export function jobFor(run: RunState, work: Work): NewJob {
  return {
    lane: lanes[work.kind],
    payload: { run: run.id, work: work.id } satisfies z.infer<typeof WorkJob>,
    repository: run.terms.repository,
    ...("call" in work && { agent: work.call.route.agent }),
    ...("wait" in work && { notBefore: new Date(work.wait.until) }),
    ...(run.terms.forge === "local" && { localRun: run.id }),
  };
}
