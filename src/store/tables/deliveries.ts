import type { Session } from "../database.ts";

/** The ids of the webhook deliveries that were answered. */
export interface DeliveryTable {
  /** False when it was seen before. */
  add(guid: string): Promise<boolean>;
  has(guid: string): Promise<boolean>;
}

export function deliveryTable({ db, now, write }: Session): DeliveryTable {
  return {
    add: (guid) =>
      write(async (transaction) => {
        const { numInsertedOrUpdatedRows } = await transaction.db
          .insertInto("deliveries")
          .values({ guid, seen_ms: now() })
          .onConflict((conflict) => conflict.doNothing())
          .executeTakeFirstOrThrow();
        return numInsertedOrUpdatedRows === 1n;
      }),

    async has(guid: string): Promise<boolean> {
      return (await db.selectFrom("deliveries").select("guid").where("guid", "=", guid).execute()).length > 0;
    },
  };
}
