import { sha256 } from "../../util/digest.ts";
import type { Session } from "../database.ts";
import type { BlobKind } from "../schema.ts";

export interface BlobTable {
  /** Returns the content's SHA-256. Text must be masked first. */
  put(run: string, kind: BlobKind, content: string | Uint8Array): Promise<string>;
  get(digest: string): Promise<Buffer | null>;
}

/** Keeps a sweep from deleting content at the moment that it gains a reference. */
export const blobsLock = "blobs";

export function blobTable({ db, write }: Session): BlobTable {
  return {
    async put(run: string, kind: BlobKind, data: string | Uint8Array): Promise<string> {
      const content =
        typeof data === "string" ? Buffer.from(data) : Buffer.from(data.buffer, data.byteOffset, data.byteLength);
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
      // libsql returns an ArrayBuffer.
      return Buffer.isBuffer(row.content) ? row.content : Buffer.from(row.content);
    },
  };
}
