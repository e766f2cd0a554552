import type { Review } from "../../../orchestrator/model/gate.ts";
import { identityOf, labelOf, type TestResult, without, withStatus } from "../reports/test-list.ts";
import type { Case } from "./cases.ts";
import { absorbed, alike } from "./likeness.ts";
import { blockEnd } from "./syntax.ts";
import type { TestFile } from "./test-files.ts";
import { remedies, type Weakening } from "./weakening.ts";

/** One gate's tests in the parent and in the candidate. */
export interface Reports {
  gate: string;
  passed: boolean;
  before: TestResult[] | null;
  after: TestResult[] | null;
}

interface Findings {
  broken: Review["broken"];
  weakened: Weakening[];
  addsTests: boolean;
}

export function compareReports(reports: Reports[], files: TestFile[]): Findings {
  const findings: Findings = { broken: [], weakened: [], addsTests: false };
  const all = (side: "before" | "after"): TestResult[] => reports.flatMap((report) => report[side] ?? []);
  // A test may move from one gate to another.
  const gained = new Set(without(withStatus(all("after"), "passed"), ran(all("before"))));
  const passing = casesOf(files, "after").filter((declared) =>
    all("after").some((test) => test.status === "passed" && declares(declared, test)),
  );

  for (const { gate, passed, before, after } of reports) {
    if (!before) continue;
    if (!after && passed) {
      const what = `The gate \`${gate}\` no longer gives a report of its tests.`;
      if (ran(before).length > 0) findings.weakened.push({ path: "", what, remedy: "Make its tests run again." });
      continue;
    }
    const now = after ?? [];
    const notPassing = without(withStatus(before, "passed"), withStatus(now, "passed"));
    const newFailures = without(withStatus(now, "failed"), withStatus(before, "failed"));
    const missing = new Set(without(notPassing, newFailures));
    const broken = notPassing.filter((test) => !missing.has(test));
    // Dropping a failing test turns a gate green as surely as mending it does.
    const dropped = without(without(ran(before), ran(now)), [...missing]).filter(({ whole }) => !whole);
    const skipped = new Set(withStatus(now, "skipped").map(identityOf));
    const stoppedEarly = !after || newFailures.some(({ whole }) => whole);

    for (const test of [...missing, ...dropped]) {
      const path = test.file ?? casesOf(files, "before").find((declared) => declares(declared, test))?.path ?? "";
      const name = `The test \`${labelOf(test)}\``;
      if (skipped.has(identityOf(test)))
        findings.weakened.push({ path, what: `${name} is now skipped.`, remedy: remedies.unskip });
      else if (livesOn(test, gained, passing, files)) continue;
      else if (!stoppedEarly)
        findings.weakened.push({ path, what: `${name} was removed, or no longer runs.`, remedy: remedies.restoreTest });
      else if (test.status === "passed") broken.push(test);
    }
    for (const test of broken) findings.broken.push({ gate, test: labelOf(test) });
  }
  findings.addsTests = [...gained].some(({ whole }) => !whole);
  return findings;
}

function ran(tests: TestResult[]): TestResult[] {
  return tests.filter(({ status }) => status !== "skipped");
}

export function casesOf(files: TestFile[], side: "before" | "after"): Case[] {
  return files.flatMap((file) => file[side]?.cases ?? []);
}

export function declares({ path, title, script }: Case, test: TestResult): boolean {
  if (test.file && !path.endsWith(test.file)) return false;
  if (script) return test.file !== undefined || path.endsWith(test.name);
  const reported = test.title ?? test.name;
  // Mocha joins a test's name to its suites' with spaces.
  return familyOf(reported) === title || reported === title || (!test.file && reported.endsWith(` ${title}`));
}

/** A parametrised test's name, less the parameters that pytest and Go add to it. */
function familyOf(title: string): string {
  return title.replace(/^(test\w*)\[.*\]$|^((?:Test|Fuzz)\w*)\/.*$/s, "$1$2");
}

/** Whether a test that left the report was renamed, moved, split or merged. Its successor is taken from `gained`. */
function livesOn(lost: TestResult, gained: Set<TestResult>, passing: Case[], files: TestFile[]): boolean {
  const title = lost.title ?? lost.name;
  const declared = casesOf(files, "before").find((test) => declares(test, lost));
  if (lost.whole) {
    // A script with assertions is judged by its source, and a helper was never a test.
    if (files.some(({ path }) => path.endsWith(lost.file ?? lost.name))) return true;
  }
  const body = bodyOf(lost, files, "before");
  const isSuccessor = (test: TestResult): boolean => {
    const newBody = bodyOf(test, files, "after");
    if (body !== undefined && newBody !== undefined) return alike(body, newBody);
    // Its name is computed from data, so only its place can tell.
    const family = familyOf(title) === title ? body === newBody : familyOf(test.title ?? "") === familyOf(title);
    return family && (test.file === lost.file || files.some(({ path, after }) => path === lost.file && !after));
  };
  const successor = find(gained, (test) => (test.title ?? test.name) === title) ?? find(gained, isSuccessor);
  if (successor) return gained.delete(successor);
  return declared !== undefined && familyOf(title) === title && absorbed(declared, casesOf(files, "before"), passing);
}

function find(tests: Set<TestResult>, matches: (test: TestResult) => boolean): TestResult | undefined {
  for (const test of tests) if (matches(test)) return test;
  return undefined;
}

/** Its declaration, or else the row of a table that names it. */
function bodyOf(test: TestResult, files: TestFile[], side: "before" | "after"): string | undefined {
  const declared = casesOf(files, side).find((candidate) => !candidate.script && declares(candidate, test));
  if (declared) return declared.body;
  const title = test.title ?? test.name;
  for (const file of files) {
    const text = file[side]?.text ?? "";
    const at = Math.max(...['"', "'", "`"].map((quote) => text.indexOf(quote + title + quote)));
    if (at >= 0) return text.slice(at + title.length + 2, blockEnd(text, text.lastIndexOf("\n", at) + 1));
  }
  return undefined;
}
