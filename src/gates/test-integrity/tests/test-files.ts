import { type Comparison, readBoth } from "../comparison.ts";
import { isTestCode } from "../file-kinds.ts";
import { withTimeout } from "../timeout.ts";
import { readTests, type TestSource } from "./cases.ts";

/** A changed file that may hold tests. A side is null where the file is absent. */
export interface TestFile {
  path: string;
  before: TestSource | null;
  after: TestSource | null;
  /** It is a file of code that may also hold tests, as in Rust. */
  inline: boolean;
}

/** Larger ones are data, and are compared by name alone. */
const maxCodeLength = 1024 * 1024;

export async function readTestFiles(comparison: Comparison, testScripts: string[]): Promise<TestFile[]> {
  const isTest = (path: string): boolean => comparison.isTest(path) || testScripts.includes(path);
  const paths = comparison.changes.map(({ path }) => path).filter((path) => isTest(path) || path.endsWith(".rs"));
  return Promise.all(
    paths.map(async (path) => {
      const { before, after } = await readBoth(comparison, path);
      return { path, before: parseTestFile(path, before), after: parseTestFile(path, after), inline: !isTest(path) };
    }),
  );
}

function parseTestFile(path: string, text: string | null): TestSource | null {
  if (text === null) return null;
  const read = isTestCode(path) && text.length <= maxCodeLength ? withTimeout(() => readTests(path, text)) : undefined;
  return read ?? { text, cases: [], assertions: [], focusMarks: 0 };
}
