import * as z from "zod";
import type { NewJob } from "../../store/queue.ts";

/**
 * `progress` edits the status comment, and `decision` also asks for approval. `publish` shows a sealed run's result,
 * and `delivered` tells whoever waits for that.
 */
export const ForgeJob = z.object({ kind: z.enum(["progress", "decision", "publish", "delivered"]), run: z.string() });
export type ForgeJob = z.infer<typeof ForgeJob>;

/** Each job shows the run as it is by then, so one that waits stands for any number of changes. */
export function forgeJob(kind: ForgeJob["kind"], run: { id: string; repository: string; branch: string }): NewJob {
  return {
    lane: "forge",
    payload: { kind, run: run.id } satisfies ForgeJob,
    repository: run.repository,
    key: `${kind}:${run.id}`,
    serial: `${run.repository}:${run.branch}`,
    urgent: kind !== "progress",
  };
}
