import type { Session } from "../database.ts";

/** A run's audit log, line by line. */
export interface EventTable {
  append(run: string, firstSeq: number, lines: string[]): Promise<void>;
  read(run: string, fromSeq?: number): Promise<string[]>;
  last(run: string): Promise<string | null>;
}

export function eventTable({ db, now, write }: Session): EventTable {
  return {
    append: (run, firstSeq, lines) =>
      write(async (transaction) => {
        for (const [index, line] of lines.entries()) {
          await transaction.db
            .insertInto("events")
            .values({ run, seq: firstSeq + index, line, stored_ms: now() })
            .execute();
          transaction.announce({ run });
        }
      }),

    async read(run: string, fromSeq: number = 0): Promise<string[]> {
      const lines = db.selectFrom("events").select("line").where("run", "=", run);
      return (await lines.where("seq", ">=", fromSeq).orderBy("seq").execute()).map(({ line }) => line);
    },

    async last(run: string): Promise<string | null> {
      const lines = db.selectFrom("events").select("line").where("run", "=", run);
      return (await lines.orderBy("seq", "desc").limit(1).executeTakeFirst())?.line ?? null;
    },
  };
}
