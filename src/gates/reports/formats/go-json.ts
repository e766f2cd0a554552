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

/** One run of a package's tests. With `-count=2` it holds each twice, while a retry is a run of its own. */
interface PackageRun {
  tests: TestResult[];
  /** The output of each test that has no result yet. The package's own is under the empty name. */
  running: Map<string, string>;
}

function goReader(): LineReader {
  const runs: TestResult[][] = [];
  const packages = new Map<string, PackageRun>();

  /** A test that hangs or ends the process never gets a result of its own. */
  function unfinished(name: string, { running }: PackageRun): TestResult[] {
    const tests = [...running].filter(([title]) => title);
    return tests.map(([title, message]) => ({ name: `${name} > ${title}`, title, status: "failed", message }));
  }

  return {
    read(line: string): void {
      const event = parseEvent(line);
      if (!event?.Package) return;
      const { Package: name, Test: title = "", Output: text } = event;
      const run: PackageRun = packages.get(name) ?? { tests: [], running: new Map() };
      packages.set(name, run);
      const earlier = run.running.get(title) ?? "";
      const output = text && !progress.test(text) ? tail(earlier + text, maxMessageBytes) : earlier;
      run.running.set(title, output);
      const status = statuses.get(event.Action);
      if (!status) return;
      run.running.delete(title);
      const message = status === "failed" ? output : undefined;
      if (title) {
        // A subtest that is named after its input may hold a pointer, which differs in every run.
        run.tests.push({ name: `${name} > ${title}`.replace(/0x[0-9a-f]{10,12}\b/g, "0x…"), title, status, message });
        return;
      }
      packages.delete(name);
      if (status === "failed" && !run.tests.some((test) => test.status === "failed")) {
        run.tests.push({ name, status, message, whole: true });
      }
      // A benchmark starts like a test, and gets no result when it passes.
      runs.push(status === "failed" ? run.tests.concat(unfinished(name, run)) : run.tests);
    },
    end: (): TestResult[][] => runs.concat([...packages].map(([name, run]) => run.tests.concat(unfinished(name, run)))),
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
  if (!line.startsWith("{")) return undefined;
  return GoEvent.safeParse(parseJson(line)).data;
}
