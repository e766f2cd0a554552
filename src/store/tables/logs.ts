import type { Session } from "../database.ts";

/** What agents and gates print while they run, for live views. */
export interface LogTable {
  append(run: string, work: string, text: string): Promise<void>;
  /** In order, after the chunk with this id. At most 1,000 chunks of 8,192 characters: repeat until none is returned. */
  read(run: string, options?: { work?: string; after?: number; limit?: number }): Promise<LogChunk[]>;
}

export interface LogChunk {
  id: number;
  work: string;
  text: string;
}

// Together these bound the size of a read.
const chunkPattern = /.{1,8192}/gsu;
const maxChunks = 1000;

export function logTable({ db, write }: Session): LogTable {
  return {
    append: (run, work, text) =>
      write(async (transaction) => {
        // Ids must become visible in order, or a reader that asks for what came after one would skip a chunk.
        await transaction.lock(`log:${run}`);
        for (const [chunk] of text.matchAll(chunkPattern)) {
          await transaction.db.insertInto("log_chunks").values({ run, work, text: chunk }).execute();
        }
      }),

    read(
      run: string,
      { work, after = 0, limit = maxChunks }: Parameters<LogTable["read"]>[1] = {},
    ): Promise<LogChunk[]> {
      const chunks = db.selectFrom("log_chunks").select(["id", "work", "text"]).where("run", "=", run);
      return (work === undefined ? chunks : chunks.where("work", "=", work))
        .where("id", ">", after)
        .orderBy("id")
        .limit(Math.max(0, Math.min(Math.trunc(limit), maxChunks)))
        .execute();
    },
  };
}
