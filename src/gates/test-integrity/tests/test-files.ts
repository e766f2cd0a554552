import { groupBy } from "../../../util/lists.ts";
import { unmatched } from "../../reports/test-results.ts";
import { type Comparison, readBoth } from "../comparison.ts";
import { isTestCode } from "../file-kinds.ts";
import { readTests, type TestSource, unreadSource } from "../source/read-tests.ts";

/** A changed file of tests, helpers or test data. A side is null where the file is absent. */
export interface TestFile {
  path: string;
  before: TestSource | null;
  after: TestSource | null;
  /** A gate runs it by name. */
  named: boolean;
  /** Its lines that no changed file has afterwards, and those that none had before. */
  gone: string[];
  added: string[];
}

export async function readTestFiles(comparison: Comparison, testScripts: string[]): Promise<TestFile[]> {
  const files: TestFile[] = [];
  for (const { path } of comparison.changes) {
    const named = testScripts.includes(path);
    const inline = !named && !comparison.isTest(path);
    if (inline && !path.endsWith(".rs")) continue;
    const read = async (text: string | null): Promise<TestSource | null> =>
      text === null ? null : isTestCode(path) ? readTests(path, text, inline) : unreadSource(text);
    const texts = await readBoth(comparison, path);
    if (inline && !/^\s*#\[(?:[\w:]*test|cfg\(.*\btest)\b/m.test(`${texts.before}\n${texts.after}`)) continue;
    const [before, after] = [await read(texts.before), await read(texts.after)];
    files.push({ path, before, after, named, gone: [], added: [] });
  }
  const { gone, added } = diffFiles(files, ({ text }) => text.split("\n").filter((line) => /\w/.test(line)));
  return files.map((file) => ({ ...file, gone: gone.get(file.path) ?? [], added: added.get(file.path) ?? [] }));
}

/** The pieces of text that each file lost and gained, less those that were only moved or formatted. */
export function diffFiles(
  files: TestFile[],
  pieces: (source: TestSource) => string[],
): Record<"gone" | "added", Map<string, string[]>> {
  const only = (side: "before" | "after", other: "before" | "after"): { path: string; text: string }[] =>
    files.flatMap(({ path, [side]: source, [other]: otherSource }) =>
      unmatched(source ? pieces(source) : [], otherSource ? pieces(otherSource) : [], unformatted).map((text) => ({
        path,
        text,
      })),
    );
  const [was, is] = [only("before", "after"), only("after", "before")];
  const byPath = (items: typeof was, others: typeof was): Map<string, string[]> => {
    const groups = groupBy(
      unmatched(items, others, ({ text }) => unformatted(text)),
      ({ path }) => path,
    );
    return new Map([...groups].map(([path, group]) => [path, group.map(({ text }) => text)]));
  };
  return { gone: byPath(was, is), added: byPath(is, was) };
}

/** A form that is the same however the code is formatted. */
export function unformatted(code: string): string {
  return code
    .replace(/[\s;]+/g, "")
    .replace(/,(?=[)\]}]|$)/g, "")
    .replace(/['`]/g, '"');
}

/** Lists each item under every one of its keys. */
export function indexBy<T>(items: Iterable<T>, keys: (item: T) => Iterable<string>): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    for (const key of keys(item)) {
      const group = groups.get(key) ?? [];
      group.push(item);
      groups.set(key, group);
    }
  }
  return groups;
}
