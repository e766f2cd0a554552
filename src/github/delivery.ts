import * as z from "zod";
import { Sha } from "../orchestrator/core/model/values.ts";
import type { Tables } from "../store/store.ts";

/** How far a sealed run has got on its way to GitHub. A seal is final, so this lives outside the log. */
export const Delivery = z.object({
  /**
   * `pending`: the publisher is at work. `delivered`: GitHub shows all there is to show, which may be only a comment.
   * `carried`: a child run took the work onto a newer head. `refused`: it waits for `/orchestrate retry`.
   */
  status: z.enum(["pending", "delivered", "carried", "refused"]),
  /** How often a person has asked to publish it again. */
  round: z.number().default(0),
  /** The commit that Divisi put on the branch, once it has. */
  head: Sha.nullable().default(null),
  pull: z.number().nullable().default(null),
  /** The ids that the run's commits got when GitHub made them anew to sign them. */
  signedAs: z.record(Sha, Sha).default({}),
  /** Earlier runs' commits that had been undone where this run started. Null when nobody looked. */
  reverted: z.array(Sha).nullable().default(null),
  carriedBy: z.string().nullable().default(null),
  problem: z.object({ cause: z.string(), remedy: z.string() }).nullable().default(null),
});
export type Delivery = z.infer<typeof Delivery>;

/** Null until the run is sealed. */
export async function readDelivery({ records }: Pick<Tables, "records">, run: string): Promise<Delivery | null> {
  return Delivery.nullable().parse((await records.get("delivery", run)) ?? null);
}

export async function updateDelivery(
  tables: Pick<Tables, "records">,
  run: string,
  fields: Partial<Delivery>,
): Promise<Delivery> {
  const delivery = Delivery.parse({ ...(await readDelivery(tables, run)), ...fields });
  await tables.records.put("delivery", run, delivery);
  return delivery;
}
