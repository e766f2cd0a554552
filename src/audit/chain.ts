import { createHmac } from "node:crypto";
import canonicalize from "canonicalize";

/** One line of a log. */
export interface LogEntry {
  v: 1;
  run: string;
  seq: number;
  at: string;
  type: string;
  data: unknown;
  prev: string;
  hmac: string;
}

/** The length of a chain, and its last HMAC. */
export interface ChainEnd {
  length: number;
  hmac: string;
}

export const emptyChain: ChainEnd = { length: 0, hmac: "0".repeat(64) };

/** The entries that add these events to a run's chain. */
export function chain(
  key: string,
  run: string,
  end: ChainEnd,
  events: Pick<LogEntry, "at" | "type" | "data">[],
): LogEntry[] {
  let prev = end.hmac;
  return events.map(({ at, type, data }, index) => {
    const unsigned = { v: 1 as const, run, seq: end.length + index, at, type, data, prev };
    prev = entryHmac(key, unsigned);
    return { ...unsigned, hmac: prev };
  });
}

export function entryHmac(key: string, unsigned: object): string {
  return createHmac("sha256", key).update(canonicalJson(unsigned)).digest("hex");
}

/** The RFC 8785 form of a JSON value. */
export function canonicalJson(value: unknown): string {
  // The package's types declare a default export, but its CommonJS module is the function itself.
  return (canonicalize as unknown as (value: unknown) => string)(value);
}
