import type { Session } from "../session.ts";
import type { DeliveryTable } from "../store.ts";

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
