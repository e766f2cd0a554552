// Makes the two trees that hold one side's code and the other side's tests.
import { posix } from "node:path";
import * as z from "zod";
import type { TreeEdit } from "../../../git/mirror.ts";
import { parseJsonAs } from "../../../util/documents.ts";
import { compact, unique } from "../../../util/lists.ts";
import { type Comparison, compareCommits, readBoth } from "../comparison.ts";
import { changedDefinitions } from "../definitions/definitions.ts";
import { splitInlineTests, withTestsOf } from "../source/inline-tests.ts";
import { type Focus, findFocus } from "./focus.ts";
import type { ProvenChange } from "./results.ts";

export interface Mix {
  /** The commit whose code it has. */
  code: string;
  edits: TreeEdit[];
  /** Null when every test must run. */
  focus: Focus | null;
}

export interface Mixes {
  oldTests: Mix;
  newTests: Mix;
  /** The changed files that hold tests, or what tests use. */
  edited: string[];
  /** Those of them that hold no other change. */
  testPaths: string[];
}

type Side = "before" | "after";

export async function planMixes(change: ProvenChange): Promise<Mixes> {
  const comparison = await compareCommits(change);
  const { testScripts, altered, commands } = await changedDefinitions(comparison, change.gates);
  const isTest = (path: string): boolean => comparison.isTest(path) || testScripts.includes(path);
  const tests = comparison.changes.filter(({ path }) => isTest(path));
  const inline = await changedInlineTests(comparison, isTest);
  const testPaths = [...tests, ...inline.filter(({ changesCode }) => !changesCode)].map(({ path }) => path);
  const edited = unique([...testPaths, ...inline.map(({ path }) => path)]);
  // A gate that lists its tests needs the list that goes with them.
  const isListStale = tests.some(({ status }) => status !== "modified");
  const lists = isListStale ? unique(altered.map(({ path }) => path)).filter((path) => !isTest(path)) : [];

  async function mix(testsFrom: Side): Promise<Mix> {
    const [code, from] = testsFrom === "before" ? [change.to, change.from] : [change.from, change.to];
    const whole = new Set(testPaths);
    const edits = await Promise.all(
      [...edited, ...lists].map(async (path) => {
        const content = whole.has(path) ? null : await mixFile(comparison, path, testsFrom);
        return content === null ? { path, from } : { path, content };
      }),
    );
    const suite = { tree: comparison[testsFrom], results: change[testsFrom], commands, isTest };
    return { code, edits, focus: await findFocus(suite, edited) };
  }
  return { oldTests: await mix("before"), newTests: await mix("after"), edited, testPaths };
}

async function changedInlineTests(
  comparison: Comparison,
  isTest: (path: string) => boolean,
): Promise<{ path: string; changesCode: boolean }[]> {
  const sources = comparison.changes.filter(
    ({ path, status }) => status === "modified" && path.endsWith(".rs") && !isTest(path),
  );
  const found = sources.map(async ({ path }) => {
    const { before, after } = await readBoth(comparison, path);
    const [was, is] = [await splitInlineTests(before ?? ""), await splitInlineTests(after ?? "")];
    return was && is && was.tests !== is.tests && { path, changesCode: was.code.trim() !== is.code.trim() };
  });
  return compact(await Promise.all(found));
}

const Manifest = z.record(z.string(), z.unknown());

/** For a file that belongs partly to the code and partly to the tests. Null for any other. */
async function mixFile(comparison: Comparison, path: string, testsFrom: Side): Promise<string | null> {
  const texts = await readBoth(comparison, path);
  const [code, tests] = [texts[testsFrom === "before" ? "after" : "before"], texts[testsFrom]];
  if (code === null || tests === null) return null;
  if (posix.basename(path) !== "package.json") return withTestsOf(path, code, tests);

  // The code keeps its dependencies, which its lock file must match.
  const [own, other] = [parseJsonAs(Manifest, code), parseJsonAs(Manifest, tests)];
  const mixed = { ...own, scripts: other?.scripts };
  return JSON.stringify(mixed) === JSON.stringify(other) ? null : `${JSON.stringify(mixed, null, 2)}\n`;
}
