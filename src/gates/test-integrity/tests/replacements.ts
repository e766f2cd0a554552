import { type TestResult, without } from "../../reports/test-results.ts";
import type { TestCase } from "./cases.ts";
import { Declarations, testTitle, withoutParameters } from "./declarations.ts";
import { isSimilar, takeFirst, wasSplitOrMerged } from "./similarity.ts";
import type { TestFile } from "./test-files.ts";

/** The tests that newly pass. Each can replace one that left the report: renamed, moved, or given other parameters. */
export class Replacements {
  readonly #unclaimed: Set<TestResult>;
  readonly #before: Declarations;
  readonly #after: Declarations;
  readonly #passing: TestCase[];

  constructor(
    private readonly files: TestFile[],
    ranBefore: TestResult[],
    passing: TestResult[],
  ) {
    this.#unclaimed = new Set(without(passing, ranBefore));
    this.#before = new Declarations(files, "before");
    this.#after = new Declarations(files, "after");
    this.#passing = [...new Set(passing.flatMap((test) => this.#after.find(test)))];
  }

  /** Tests that kept their name are matched first, so that none is mistaken for a renamed one. */
  withoutReplacement(lost: TestResult[]): TestResult[] {
    return lost
      .filter((test) => !this.#isChangedScript(test))
      .filter((test) => !takeFirst(this.#unclaimed, (other) => testTitle(other) === testTitle(test)))
      .filter((test) => !takeFirst(this.#unclaimed, (other) => this.#succeeds(other, test)))
      .filter((test) => !this.#wasAbsorbed(test));
  }

  hasNewTests(): boolean {
    return [...this.#unclaimed].some(({ whole }) => !whole);
  }

  findPath(test: TestResult): string {
    return test.file ?? this.#before.find(test)[0]?.path ?? "";
  }

  /** A file that is reported as one test is a script, which is judged by its source, or only a helper. */
  #isChangedScript({ whole, file, name }: TestResult): boolean {
    return whole === true && this.files.some(({ path }) => path.endsWith(file ?? name));
  }

  #succeeds(test: TestResult, lost: TestResult): boolean {
    const [was, is] = [this.#before.bodies(lost), this.#after.bodies(test)];
    if (was.length > 0 && is.length > 0) return was.some((old) => is.some((body) => isSimilar(old, body)));
    // Its name comes from data, so only its file can identify it.
    const family = withoutParameters(testTitle(lost));
    const related =
      family === testTitle(lost) ? was.length + is.length === 0 : withoutParameters(testTitle(test)) === family;
    return related && (test.file === lost.file || this.files.some(({ path, after }) => path === lost.file && !after));
  }

  #wasAbsorbed(lost: TestResult): boolean {
    const declared = withoutParameters(testTitle(lost)) === testTitle(lost) ? this.#before.find(lost) : [];
    return declared.length > 0 && declared.every((test) => wasSplitOrMerged(test, this.#before.cases, this.#passing));
  }
}
