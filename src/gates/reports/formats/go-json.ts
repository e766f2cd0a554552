import * as z from "zod";
import { parseJson } from "../../../util/documents.ts";
import { tail } from "../../../util/text.ts";
import { maxMessageBytes, type TestResult } from "../test-results.ts";
import { type LineReader, printedFormat, type ReportFormat } from "./format.ts";

export const goJson: ReportFormat = { ...printedFormat(goReader), readable: readableGoOutput };

const GoEvent = z.object({
  Action: z.string(),
  Package: z.string().default(""),
  Test: z.string().optional(),
  Output: z.string().optional(),
});

const statuses = new Map<string, TestResult["status"]>([
  ["pass", "passed"],
  ["fail", "failed"],
  ["skip", "skipped"],
]);
const progress = /^\s*(?:=== (?:RUN|PAUSE|CONT|NAME)|--- PASS)/;

function goReader(): LineReader {
  const tests: TestResult[] = [];
  const running = new Map<string, { title: string | undefined; output: string }>();
  return {
    read(line: string): void {
      const event = parseEvent(line);
      if (!event?.Package) return;
      const name = event.Test ? `${event.Package} > ${event.Test}` : event.Package;
      const test = running.get(name) ?? { title: event.Test, output: "" };
      running.set(name, test);
      if (event.Output && !progress.test(event.Output)) test.output = tail(test.output + event.Output, maxMessageBytes);
      const status = statuses.get(event.Action);
      if (!status) return;
      running.delete(name);
      // A benchmark starts like a test, and gets no result when it passes.
      if (!event.Test && status !== "failed") {
        for (const other of running.keys()) if (other.startsWith(`${name} > `)) running.delete(other);
      }
      const message = status === "failed" ? test.output : undefined;
      const hasFailedTest = (): boolean => tests.some((t) => t.status === "failed" && t.name.startsWith(`${name} > `));
      // A subtest that is named after its input may hold a pointer, which differs in every run.
      if (event.Test)
        tests.push({ name: name.replace(/0x[0-9a-f]{10,12}\b/g, "0x…"), title: event.Test, status, message });
      else if (status === "failed" && !hasFailedTest()) tests.push({ name, status, message, whole: true });
    },
    end(): TestResult[] {
      // A test that hangs or ends the process never gets a result of its own.
      const unfinished = [...running].filter(([, { title }]) => title);
      return [
        ...tests,
        ...unfinished.map(
          ([name, { title, output }]): TestResult => ({ name, title, status: "failed", message: output }),
        ),
      ];
    },
  };
}

/** What `go test` prints without `-json`. */
export function readableGoOutput(output: string): string {
  return output.replace(/^\{.*\}(?:\n|$)/gm, (line) => {
    const event = parseEvent(line);
    if (!event) return line;
    return event.Output === undefined || progress.test(event.Output) ? "" : event.Output;
  });
}

function parseEvent(line: string): z.infer<typeof GoEvent> | undefined {
  return GoEvent.safeParse(parseJson(line)).data;
}
