import { clip } from "../../../util/text.ts";
import { maxMessageBytes, type TestResult } from "../test-results.ts";
import { type LineReader, printedFormat, type ReportFormat } from "./format.ts";

export const cargo: ReportFormat = printedFormat(cargoReader);

const statuses: Record<string, TestResult["status"]> = { ok: "passed", FAILED: "failed", ignored: "skipped" };

/** Reads `cargo test 2>&1`: Cargo names each target on stderr, and the tests print on stdout. */
function cargoReader(): LineReader {
  const runs: TestResult[][] = [[]];
  const failures = new Map<string, TestResult>();
  let target = "";
  let currentFailure: TestResult | undefined;
  return {
    read(line: string): void {
      // With `--verbose` it gives the target's whole command, between backticks.
      const started = /^\s+(?:Running .*[/(]([^/]+)-[0-9a-f]+(?:\.exe)?(?:\)|(?: [^/]*)?`)|Doc-tests (\S+))$/.exec(
        line,
      );
      if (started) {
        target = started[1] ?? started[2] ?? "";
        runs.push([]);
      }
      const failureName = /^---- (.+) stdout ----$/.exec(line)?.[1];
      if (failureName || started || line === "failures:") currentFailure = failures.get(failureName ?? "");
      else if (currentFailure)
        currentFailure.message = clip(`${currentFailure.message ?? ""}${line}\n`, maxMessageBytes);

      const [, path, outcome] = /^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b/.exec(line) ?? [];
      const status = statuses[outcome ?? ""];
      if (!path || !status || currentFailure) return;
      // A documentation test is named by its line, which any edit above it moves.
      const name = path.replace(/ \(line \d+\)/, "");
      const title = name.includes(" - ") ? name : name.split("::").at(-1);
      const test: TestResult = { name: `${target} > ${name}`, title, status };
      runs.at(-1)?.push(test);
      if (status === "failed") failures.set(path, test);
    },
    end: (): TestResult[][] => runs,
  };
}
