import type * as z from "zod";
import type { BlobTable } from "../../store/store.ts";
import type { Secrets } from "../../util/secrets.ts";
import type { Plan, PlanOutline } from "../core/model/plan.ts";

export async function readBlob(blobs: BlobTable, digest: string): Promise<Buffer> {
  const content = await blobs.get(digest);
  if (!content) throw new Error(`The store no longer has the blob ${digest}.`);
  return content;
}

export async function readJsonBlob<Value>(blobs: BlobTable, digest: string, schema: z.ZodType<Value>): Promise<Value> {
  return schema.parse(JSON.parse((await readBlob(blobs, digest)).toString()));
}

export function maskedJson(value: unknown, secrets: Secrets): string {
  return JSON.stringify(value, (_, it) => (typeof it === "string" ? secrets.mask(it).toWellFormed() : it));
}

/** Descriptions can be long, so they stay in the plan's blob and out of the log. */
export function outlineOf(plan: Plan, digest: string): PlanOutline {
  return { digest, tasks: plan.tasks.map(({ description: _, ...outline }) => outline) };
}
