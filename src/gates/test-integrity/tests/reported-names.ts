// Relates the names in a report to the tests that the source declares.
import { posix } from "node:path";
import type { TestResult } from "../../reports/test-results.ts";
import type { TestCase } from "../source/read-tests.ts";
import { maxCandidates } from "./pairing.ts";
import { indexBy } from "./test-files.ts";

/** Finds the declarations that a reported test may come from. There are none when its name is computed. */
export function declarationFinder(cases: TestCase[], untouched: Set<TestCase>): (test: TestResult) => TestCase[] {
  // Many tests may share a title, and only the first few are looked at.
  const changedFirst = cases.toSorted((a, b) => Number(untouched.has(a)) - Number(untouched.has(b)));
  const index = indexBy(changedFirst, ({ path, title }) => [`\n${title}`, `${posix.basename(path)}\n${title}`]);
  return (test) => {
    const file = test.file ?? "";
    // Mocha and RSpec join a test's name to its suites' with spaces.
    const words =
      file.endsWith(".rb") || !file
        ? titleOf(test)
            .split(" ")
            .slice(-maxCandidates * 2)
        : [];
    for (const title of [titleOf(test), familyOf(test), ...words.map((_, at) => words.slice(at).join(" "))]) {
      const found = index.get(`${posix.basename(file)}\n${title}`)?.slice(0, maxCandidates);
      if (found) return found.filter(({ path }) => path.endsWith(file.replace(/^\.\//, "")));
    }
    return [];
  };
}

export function titleOf({ title, name }: TestResult): string {
  return title ?? name;
}

/** A test's title, less the parameters or the subtest that its runner adds. */
export function familyOf(test: TestResult): string {
  return titleOf(test).replace(/^(\w+)(?:[[({/]| with data set).*$/s, "$1");
}

export function hasParameters(test: TestResult): boolean {
  return familyOf(test) !== titleOf(test);
}

export function ran(tests: TestResult[]): TestResult[] {
  return tests.filter(({ status }) => status !== "skipped");
}
