import type { RunState } from "../../orchestrator/core/model/state.ts";
import type { Store } from "../../store/store.ts";
import { tail } from "../../util/text.ts";
import type { PullTask } from "../lineage.ts";
import { lastFailure } from "../messages/failure.ts";
import type { Frozen } from "./draft.ts";
import { frozenRequestOf } from "./freeze.ts";

const failureLabel = "last failure of the task ";

/** The request that was frozen for the tasks, with why each failed. */
export async function requestForRetry(
  { blobs }: Store,
  newest: RunState,
  planners: RunState[],
  tasks: PullTask[],
): Promise<Frozen> {
  const { request, images } = await frozenRequestOf(blobs, newest);
  const context = [...request.context];
  for (const run of planners.filter((each) => each !== newest)) {
    const earlier = (await frozenRequestOf(blobs, run)).request;
    const parts = [...earlier.context, { label: "earlier instructions", text: earlier.instructions }];
    context.push(...parts.filter(({ text }) => text !== "" && !context.some((known) => known.text === text)));
  }
  const failures = [];
  for (const { id, task } of tasks) {
    const failure = lastFailure(task);
    const evidence = failure?.evidence && (await blobs.get(failure.evidence))?.toString();
    if (failure)
      failures.push({ label: failureLabel + id, text: `${failure.reason}\n\n${tail(evidence ?? "", 8000)}` });
  }
  const kept = context.filter(({ label }) => !label.startsWith(failureLabel));
  return { request: { ...request, context: [...kept, ...failures] }, images };
}
