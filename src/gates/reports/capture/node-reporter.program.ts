// A reporter for Node's test runner. Node 20's own JUnit names no files, and each run in a script would overwrite it.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import type { TestEvent } from "node:test/reporters";
import { fileURLToPath } from "node:url";
import type { JestReport } from "../formats/jest-json.ts";

type FileResult = JestReport["testResults"][number];

// biome-ignore lint/correctness/useYield: a reporter must be a generator, and this one prints nothing
export default async function* report(events: AsyncIterable<TestEvent>): AsyncGenerator<string> {
  const files = new Map<string, FileResult>();
  const titles: string[] = [];
  for await (const event of events) {
    if (event.type === "test:start") titles.splice(event.data.nesting, titles.length, event.data.name);
    if (event.type !== "test:pass" && event.type !== "test:fail") continue;

    const { name, nesting, line, skip, todo, details, file = "" } = event.data;
    const path = file.startsWith("file:") ? fileURLToPath(file) : file;
    const result = files.get(path) ?? { name: path, assertionResults: [] };
    files.set(path, result);
    const error = event.type === "test:fail" ? event.data.details.error : undefined;
    const message = error && String(error.cause?.stack ?? error.message);
    if (details.type === "suite") {
      if (error && !todo) Object.assign(result, { status: "failed", message });
      continue;
    }
    result.assertionResults.push({
      ancestorTitles: titles.slice(0, nesting),
      title: resolve(name) === path ? path : name,
      status: skip || todo ? "pending" : error ? "failed" : "passed",
      failureMessages: message ? [message] : null,
      location: line ? { line } : null,
    });
  }
  const results: JestReport = { testResults: [...files.values()] };
  writeFileSync(new URL(`${randomUUID()}.report`, import.meta.url), JSON.stringify(results));
}
