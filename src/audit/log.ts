// Finds a run's log, in a file or in the store, and reads its lines and events.

import { createReadStream, existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { RunEvent } from "../orchestrator/core/model/events.ts";
import { Time } from "../orchestrator/core/model/values.ts";
import { upgradeEvent } from "../orchestrator/core/upgrade.ts";
import type { Store } from "../store/store.ts";
import { errorMessage, UserError } from "../util/errors.ts";
import { envelopePath, storedSignature } from "./attestation.ts";

/** A run's log, in a file or in the store. */
export interface LogSource {
  name: string;
  /** The run that its path names. Null for a copy under some other name. */
  run: string | null;
  chunks(): AsyncIterable<Buffer> | Iterable<Buffer>;
  envelope: string | null;
}

export function logFile(path: string): LogSource {
  const stem = basename(path, ".jsonl");
  const isNamedAfterRun = /\.divisi\/audit$/.test(dirname(path)) || /^\d{8}-\d{6}-[0-9a-f]{6}$/.test(stem);
  return {
    name: path,
    run: isNamedAfterRun ? stem : null,
    chunks: () => createReadStream(path, { highWaterMark: 1024 * 1024 }),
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

/** The log's events, parsed but not verified. */
export async function* readEvents(source: LogSource): AsyncGenerator<LoggedEvent> {
  let line = 0;
  for await (const bytes of readLines(source.chunks())) {
    line += 1;
    yield atLine(line, () => {
      const entry = JSON.parse(bytes.toString());
      const event = upgradeEvent(entry);
      if (!Time.safeParse(event.at).success) throw new Error("Its `at` is not a time in UTC.");
      return { line, run: String(entry.run), event };
    });
  }
  if (line === 0) throw new LogError(1, "The log is empty.");
}

interface LoggedEvent {
  line: number;
  run: string;
  event: RunEvent;
}

const maxLineBytes = 64 * 1024 * 1024;
const [lineFeed, carriageReturn] = [10, 13];

/** Each line without its ending. CRLF counts as LF, since a checkout may have turned one into the other. */
export async function* readLines(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Buffer> {
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(lineFeed); end >= 0; start = end + 1, end = chunk.indexOf(lineFeed, start)) {
      const line =
        pending.length > 0 ? Buffer.concat([...pending, chunk.subarray(start, end)]) : chunk.subarray(start, end);
      [pending, pendingBytes] = [[], 0];
      yield line.at(-1) === carriageReturn ? line.subarray(0, -1) : line;
    }
    if (start < chunk.length) pending.push(chunk.subarray(start));
    pendingBytes += chunk.length - start;
    if (pendingBytes > maxLineBytes)
      throw new LogError(null, "A line is longer than 64 MiB, so this is not an audit log.");
  }
  if (pendingBytes > 0) yield Buffer.concat(pending);
}

/** What is wrong with a log. Lines count from 1. */
export class LogError extends Error {
  constructor(
    readonly line: number | null,
    override readonly cause: string,
  ) {
    super(line === null ? cause : `line ${line}: ${cause}`);
  }
}

/** Reports any error that `read` throws as an error in this line. */
export function atLine<Result>(line: number, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (error instanceof LogError) throw error;
    if (error instanceof UserError) throw new LogError(line, error.message);
    throw new LogError(line, `It is nothing that Divisi writes. ${errorMessage(error)}`);
  }
}
