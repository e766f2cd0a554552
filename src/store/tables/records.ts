import type { Session } from "../session.ts";
import type { RecordTable } from "../store.ts";

const lastCharacter = "\u{10FFFF}";

export function recordTable({ db, write }: Session): RecordTable {
  return {
    async get(kind: string, key: string): Promise<unknown> {
      const ofKind = db.selectFrom("records").select("value").where("kind", "=", kind);
      const row = await ofKind.where("key", "=", key).executeTakeFirst();
      return row ? JSON.parse(row.value) : null;
    },

    async put(kind: string, key: string, given: unknown): Promise<void> {
      const value = JSON.stringify(given ?? null);
      await write((transaction) =>
        transaction.db
          .insertInto("records")
          .values({ kind, key, value })
          .onConflict((conflict) => conflict.columns(["kind", "key"]).doUpdateSet({ value }))
          .execute(),
      );
    },

    update: (kind, key, change) =>
      write(async (transaction) => {
        await transaction.lock(`record:${kind}:${key}`);
        const records = recordTable(transaction);
        const value = change(await records.get(kind, key));
        await records.put(kind, key, value);
        return value;
      }),

    async delete(kind: string, key: string): Promise<void> {
      await write((transaction) =>
        transaction.db.deleteFrom("records").where("kind", "=", kind).where("key", "=", key).execute(),
      );
    },

    async list(kind: string, keyPrefix: string = ""): Promise<{ key: string; value: unknown }[]> {
      const rows = await db
        .selectFrom("records")
        .select(["key", "value"])
        .where("kind", "=", kind)
        .where("key", ">=", keyPrefix)
        .where("key", "<", keyPrefix + lastCharacter)
        .orderBy("key")
        .execute();
      return rows.map(({ key, value }) => ({ key, value: JSON.parse(value) }));
    },
  };
}
