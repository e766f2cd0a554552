import { createReadStream, existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../errors.ts";
import { parseEvent, type RunEvent } from "../orchestrator/model/events.ts";
import { Time } from "../orchestrator/model/values.ts";
import type { Store } from "../store/store.ts";
import { envelopePath } from "./attestation.ts";
import { storedSignature } from "./signatures.ts";

/** A run's log, in a file or in the store. */
export interface LogSource {
  name: string;
  /** The run that its place says it is of. Null for a copy under some other name. */
  run: string | null;
  chunks(): AsyncIterable<Buffer> | Iterable<Buffer>;
  envelope: string | null;
}

/** What is wrong with a log. Lines count from 1. */
export class LogFault extends Error {
  constructor(
    readonly line: number | null,
    override readonly cause: string,
  ) {
    super(line === null ? cause : `line ${line}: ${cause}`);
  }
}

/** Whatever cannot be made of a line is that line's fault. */
export function atLine<Result>(line: number, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof LogFault
      ? error
      : new LogFault(line, `It is nothing that Divisi writes. ${messageOf(error)}`);
  }
}

const longestLineBytes = 64 * 1024 * 1024;

export function logFile(path: string): LogSource {
  const stem = basename(path, ".jsonl");
  const isInPlace = /\.divisi\/audit$/.test(dirname(path)) || /^\d{8}-\d{6}-[0-9a-f]{6}$/.test(stem);
  return {
    name: path,
    run: isInPlace ? stem : null,
    chunks: () => createReadStream(path),
    envelope: existsSync(envelopePath(path)) ? readFileSync(envelopePath(path), "utf8") : null,
  };
}

/** An envelope whose log is gone counts too, so that the loss is noticed. */
export function logPathsIn(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".jsonl")) : [];
  return [...new Set(names.map((name) => name.replace(/\.intoto\.jsonl$/, ".jsonl")))]
    .sort()
    .map((name) => join(folder, name));
}

/** Null when the store has no such run. */
export async function storedLog(store: Store, run: string): Promise<LogSource | null> {
  const lines = await store.events.read(run);
  if (lines.length === 0) return null;
  const envelope = (await storedSignature(store, run))?.envelope ?? null;
  return { name: run, run, envelope, chunks: () => lines.map((line) => Buffer.from(`${line}\n`)) };
}

/** Each line without its ending. CRLF counts as LF, since a checkout may have turned one into the other. */
export async function* linesOf(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Buffer> {
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(10); end >= 0; start = end + 1, end = chunk.indexOf(10, start)) {
      const line =
        pending.length > 0 ? Buffer.concat([...pending, chunk.subarray(start, end)]) : chunk.subarray(start, end);
      [pending, pendingBytes] = [[], 0];
      yield line.at(-1) === 13 ? line.subarray(0, -1) : line;
    }
    if (start < chunk.length) pending.push(chunk.subarray(start));
    pendingBytes += chunk.length - start;
    if (pendingBytes > longestLineBytes)
      throw new LogFault(null, "A line is longer than 64 MiB, so this is not an audit log.");
  }
  if (pendingBytes > 0) yield Buffer.concat(pending);
}

export interface LoggedEvent {
  line: number;
  run: string;
  event: RunEvent;
}

/** The log's events, parsed and not verified. */
export async function* eventsOf(source: LogSource): AsyncGenerator<LoggedEvent> {
  let line = 0;
  for await (const bytes of linesOf(source.chunks())) {
    line += 1;
    yield atLine(line, () => {
      const entry = JSON.parse(bytes.toString());
      const event = parseEvent(entry);
      if (!Time.safeParse(event.at).success) throw new Error("Its `at` is not a time in UTC.");
      return { line, run: String(entry.run), event };
    });
  }
  if (line === 0) throw new LogFault(1, "The log is empty.");
}
