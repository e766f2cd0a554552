import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { Digest } from "../../orchestrator/core/model/values.ts";
import { type ChainEnd, type Entry, entryHmac } from "../chain.ts";
import { LogFault } from "../read-log.ts";

const EntryShape = z.strictObject({
  v: z.literal(1),
  run: z.string(),
  seq: z.number(),
  at: z.string(),
  type: z.string(),
  data: z.unknown(),
  prev: Digest,
  hmac: Digest,
});

/** Reads the line that should follow `end`. Without a key, all but its HMAC is checked. */
export function checkEntry(bytes: Buffer, end: ChainEnd, run: string | undefined, hmacKey: string | null): Entry {
  const line = end.length + 1;
  const entry = parseEntry(bytes, line);
  const { hmac, ...unsigned } = entry;
  if (run !== undefined && entry.run !== run)
    throw new LogFault(line, `It belongs to run ${entry.run}, not to ${run}.`);
  if (entry.seq !== end.length) {
    throw new LogFault(
      line,
      `Its seq is ${entry.seq} and should be ${end.length}, so lines were removed, added or moved.`,
    );
  }
  if (entry.prev !== end.hmac)
    throw new LogFault(line, "Its prev is not the HMAC of the line before, so the chain is broken.");
  if (hmacKey !== null && entryHmac(hmacKey, unsigned) !== hmac) {
    throw new LogFault(
      line,
      `Its HMAC is wrong, so it was edited${line === 1 ? ", or the log was written with another key" : ""}.`,
    );
  }
  return entry;
}

function parseEntry(bytes: Buffer, line: number): Entry {
  const text = bytes.toString();
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new LogFault(line, "It is not JSON.");
  }
  const [issue] = EntryShape.safeParse(value).error?.issues ?? [];
  if (issue?.path[0] === "v")
    throw new LogFault(line, "Its format version is not 1. It was edited, or it needs a newer Divisi.");
  if (issue) throw new LogFault(line, `It is not an entry (${[...issue.path, issue.message].join(": ")}).`);

  // Two readers must never see two meanings in one line.
  if (!isUtf8(bytes) || repeatsAKey(text, value)) {
    throw new LogFault(line, "It repeats a key or is not UTF-8, so it was edited.");
  }
  return value as Entry;
}

function repeatsAKey(json: string, parsed: unknown): boolean {
  const keys = keysIn(parsed);
  // Every key ends in a quote and a colon, and little else does, so the exact count is seldom needed.
  if (json.match(/"\s*:/g)?.length === keys) return false;
  const outsideStrings = json.replace(/\\./g, "").replace(/"[^"]*"/g, "");
  return outsideStrings.split(":").length - 1 !== keys;
}

function keysIn(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  const members = Object.values(value);
  return members.reduce((sum, member) => sum + keysIn(member), Array.isArray(value) ? 0 : members.length);
}
