import { type TestResult, without, withStatus } from "../../reports/test-results.ts";
import type { TestCase } from "../source/read-tests.ts";
import { absorbedTests, canFail, type Pairing } from "./pairing.ts";
import { declarationFinder, familyOf, hasParameters, ran, titleOf } from "./reported-names.ts";
import { indexBy, type TestFile } from "./test-files.ts";

/** The tests that newly pass, in any gate. Each can stand for one test that left the reports. */
export class Heirs {
  readonly unclaimed: Set<TestResult>;
  readonly declaredBefore: (test: TestResult) => TestCase[];
  readonly declaredAfter: (test: TestResult) => TestCase[];
  readonly #pairing: Pairing;
  readonly #changed: Map<string, TestFile>;
  readonly #byKey: Map<string, TestResult[]>;
  /** The declared tests that pass and can fail, and the old ones whose assertions they all make. */
  readonly #running: Set<TestCase>;
  readonly #absorbed: Set<TestCase>;
  readonly #families: Set<string>;
  readonly #gainsTests: boolean;

  constructor(before: TestResult[], after: TestResult[], changed: Map<string, TestFile>, pairing: Pairing) {
    this.#pairing = pairing;
    this.#changed = changed;
    this.declaredBefore = declarationFinder(pairing.before, pairing.untouched);
    this.declaredAfter = declarationFinder(pairing.after, pairing.untouched);

    const passing = withStatus(after, "passed");
    const names = new Set(passing.flatMap(this.declaredAfter).map(({ path, title }) => path + title));
    const running = pairing.after.filter((test) => canFail(test) && names.has(test.path + test.title));
    this.#running = new Set(running);
    this.#absorbed = absorbedTests(pairing.before, running);
    this.#families = new Set(after.filter(hasParameters).map(familyOf));

    this.unclaimed = new Set(without(passing, ran(before)));
    this.#gainsTests = this.unclaimed.size > 0 || running.some((test) => !pairing.untouched.has(test));
    this.#byKey = indexBy(this.unclaimed, (test) => {
      const [declared] = this.declaredAfter(test);
      const names = declared ? [`declared ${declared.title}`] : [`computed ${test.file ?? ""}`, "computed"];
      return [`title ${titleOf(test)}`, `family ${test.file} ${familyOf(test)}`, ...names];
    });
  }

  /** Gives each missing test an heir, by the surest match first, and returns those that are left without one. */
  claimFor(missing: TestResult[]): TestResult[] {
    return missing
      .filter((test) => !this.#claim(`title ${titleOf(test)}`))
      .filter((test) => !(hasParameters(test) && this.#claim(`family ${test.file} ${familyOf(test)}`)))
      .filter((test) => !this.#claimRenamed(test));
  }

  /** Whether the change may have written a test with no heir again in another form. */
  seemsRewritten(test: TestResult): boolean {
    if (!this.#gainsTests) return false;
    const { rewritten } = this.#pairing;
    const declared = this.declaredBefore(test);
    if (declared.length === 0) return rewritten.has(test.file ?? "");
    // Subtests that were made inline leave their test with all of its assertions, and with no subtest.
    const isInlined = hasParameters(test) && !this.#families.has(familyOf(test));
    return declared.some((old) => rewritten.has(old) || (isInlined && this.#isRefactored(old)));
  }

  #claim(key: string): boolean {
    const group = this.#byKey.get(key) ?? [];
    for (let heir = group.pop(); heir; heir = group.pop()) if (this.unclaimed.delete(heir)) return true;
    return false;
  }

  #claimRenamed(test: TestResult): boolean {
    const { successors, untouched } = this.#pairing;
    const file = this.#changed.get(test.file ?? "");
    // The tests of a deleted file may have gone to any other.
    const computed = file?.after === null ? "computed" : `computed ${test.file ?? ""}`;
    const declared = this.declaredBefore(test);
    if (declared.length === 0) return hasParameters(test) && !file ? false : this.#claim(computed);
    return declared.some((old) => {
      const now = successors.get(old);
      if (!now) return !hasParameters(test) && this.#absorbed.has(old);
      if (this.#claim(`declared ${now.title}`)) return true;
      // A display name or a table may give it a name that its source does not show.
      return !this.#running.has(now) && !untouched.has(now) && this.#claim(computed);
    });
  }

  #isRefactored(old: TestCase): boolean {
    const now = this.#pairing.successors.get(old);
    return now !== undefined && this.#running.has(now) && !this.#pairing.untouched.has(now) && this.#absorbed.has(old);
  }
}
