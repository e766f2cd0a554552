import { type TestResult, without } from "../../reports/test-results.ts";
import type { Case } from "./cases.ts";
import { Declarations, familyOf, titleOf } from "./declarations.ts";
import { absorbed, alike, takeFirst } from "./similarity.ts";
import type { TestFile } from "./test-files.ts";

/** The tests that newly pass. Each can stand for one that left the report: renamed, moved, or given other parameters. */
export class Successors {
  readonly #unclaimed: Set<TestResult>;
  readonly #before: Declarations;
  readonly #after: Declarations;
  readonly #passing: Case[];

  constructor(
    private readonly files: TestFile[],
    ranBefore: TestResult[],
    passing: TestResult[],
  ) {
    this.#unclaimed = new Set(without(passing, ranBefore));
    this.#before = new Declarations(files, "before");
    this.#after = new Declarations(files, "after");
    this.#passing = [...new Set(passing.flatMap((test) => this.#after.of(test)))];
  }

  /** Those that kept their name claim first, so that none is taken for another's new name. */
  unaccountedFor(lost: TestResult[]): TestResult[] {
    return lost
      .filter((test) => !this.#isChangedScript(test))
      .filter((test) => !takeFirst(this.#unclaimed, (other) => titleOf(other) === titleOf(test)))
      .filter((test) => !takeFirst(this.#unclaimed, (other) => this.#succeeds(other, test)))
      .filter((test) => !this.#wasAbsorbed(test));
  }

  anyLeft(): boolean {
    return [...this.#unclaimed].some(({ whole }) => !whole);
  }

  pathOf(test: TestResult): string {
    return test.file ?? this.#before.of(test)[0]?.path ?? "";
  }

  /** A file that is reported as one test is a script, which is judged by its source, or only a helper. */
  #isChangedScript({ whole, file, name }: TestResult): boolean {
    return whole === true && this.files.some(({ path }) => path.endsWith(file ?? name));
  }

  #succeeds(test: TestResult, lost: TestResult): boolean {
    const [was, is] = [this.#before.bodiesOf(lost), this.#after.bodiesOf(test)];
    if (was.length > 0 && is.length > 0) return was.some((old) => is.some((body) => alike(old, body)));
    // Its name comes from data, so only its place can tell.
    const family = familyOf(titleOf(lost));
    const related = family === titleOf(lost) ? was.length + is.length === 0 : familyOf(titleOf(test)) === family;
    return related && (test.file === lost.file || this.files.some(({ path, after }) => path === lost.file && !after));
  }

  #wasAbsorbed(lost: TestResult): boolean {
    const declared = familyOf(titleOf(lost)) === titleOf(lost) ? this.#before.of(lost) : [];
    return declared.length > 0 && declared.every((test) => absorbed(test, this.#before.cases, this.#passing));
  }
}
