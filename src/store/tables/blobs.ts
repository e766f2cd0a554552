import { sha256 } from "../../util/digest.ts";
import type { Session } from "../session.ts";
import type { BlobKind, BlobTable } from "../store.ts";

/** Keeps a sweep from deleting content at the moment that it gains a holder. */
export const blobsLock = "blobs";

export function blobTable({ db, write }: Session): BlobTable {
  return {
    async put(run: string, kind: BlobKind, given: string | Uint8Array): Promise<string> {
      const content =
        typeof given === "string" ? Buffer.from(given) : Buffer.from(given.buffer, given.byteOffset, given.byteLength);
      const digest = sha256(content);
      await write(async (transaction) => {
        await transaction.lock(blobsLock, "shared");
        await transaction.db
          .insertInto("blobs")
          .values({ digest, content })
          .onConflict((conflict) => conflict.doNothing())
          .execute();
        await transaction.db
          .insertInto("blob_holders")
          .values({ digest, run, kind })
          .onConflict((conflict) => conflict.doNothing())
          .execute();
      });
      return digest;
    },

    async get(digest: string): Promise<Buffer | null> {
      const row = await db.selectFrom("blobs").select("content").where("digest", "=", digest).executeTakeFirst();
      if (!row) return null;
      // libsql gives an ArrayBuffer.
      return Buffer.isBuffer(row.content) ? row.content : Buffer.from(row.content);
    },
  };
}
