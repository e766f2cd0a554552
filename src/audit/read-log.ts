import { parseEvent, type RunEvent } from "../orchestrator/core/model/events.ts";
import { Time } from "../orchestrator/core/model/values.ts";
import { messageOf } from "../util/errors.ts";
import type { LogSource } from "./log-source.ts";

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

interface LoggedEvent {
  line: number;
  run: string;
  event: RunEvent;
}

const longestLineBytes = 64 * 1024 * 1024;
const [lineFeed, carriageReturn] = [10, 13];

/** Each line without its ending. CRLF counts as LF, since a checkout may have turned one into the other. */
export async function* linesOf(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Buffer> {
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
    if (pendingBytes > longestLineBytes)
      throw new LogFault(null, "A line is longer than 64 MiB, so this is not an audit log.");
  }
  if (pendingBytes > 0) yield Buffer.concat(pending);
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
