import * as z from "zod";
import type { RecordTable } from "../../store/store.ts";
import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Ledger } from "./limiter.ts";

const Times = z.array(z.number()).catch([]);

/** One installation's. The count is only a courtesy to GitHub, so a store that fails stops no request. */
export function storedLedger(records: RecordTable, installation: number, log: Log): Ledger {
  const key = String(installation);
  const warn = (error: unknown): void =>
    log.warn({}, `The count of writes to GitHub was not kept. ${messageOf(error)}`);
  return {
    read: async (): Promise<number[]> => Times.parse(await records.get("writes", key).catch(warn)),
    write: (times: number[]): Promise<void> => records.put("writes", key, times).catch(warn),
  };
}
