import { expect } from "vitest";
import { existingKeys } from "../../src/audit/keys.ts";
import { storedLog } from "../../src/audit/log.ts";
import { replay } from "../../src/audit/replay.ts";
import { verifyLog } from "../../src/audit/verify/log.ts";
import type { Store } from "../../src/store/store.ts";

/** Verifies and replays every sealed run in the store. */
export async function checkSealedRuns(store: Store, home: string, givenKey?: string) {
  const { hmac, publicKeys } = existingKeys(home);
  for (const { id } of await store.runs.list({ sealed: true })) {
    const log = await storedLog(store, id);
    if (!log) throw new Error(`Run ${id} has no log.`);
    expect((await verifyLog(log, { hmacKey: givenKey ?? hmac, publicKeys, signature: "expected" })).fault).toBeNull();
    await replay(log);
  }
}
