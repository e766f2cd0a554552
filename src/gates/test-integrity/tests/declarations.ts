import type { TestResult } from "../../reports/test-results.ts";
import { blockEnd } from "../syntax.ts";
import type { TestCase } from "./cases.ts";
import type { TestFile } from "./test-files.ts";

/** The tests that the changed files declare on one side, to be found by the names that a report gives them. */
export class Declarations {
  readonly cases: TestCase[];
  readonly #texts: string[];
  readonly #byTitle = new Map<string, TestCase[]>();
  readonly #bodies = new Map<TestResult, string[]>();

  constructor(files: TestFile[], side: "before" | "after") {
    this.cases = files.flatMap((file) => file[side]?.cases ?? []);
    this.#texts = files.flatMap((file) => file[side]?.text ?? []);
    for (const declared of this.cases) {
      const sameTitle = this.#byTitle.get(declared.title) ?? [];
      sameTitle.push(declared);
      this.#byTitle.set(declared.title, sameTitle);
    }
  }

  find(test: TestResult): TestCase[] {
    const title = testTitle(test);
    // Mocha joins a test's name to its suites' with spaces.
    const endings = test.file ? [] : title.split(" ").map((_, index, words) => words.slice(index + 1).join(" "));
    const inFile = (name: string): TestCase[] =>
      (this.#byTitle.get(name) ?? []).filter(({ path }) => path.endsWith(test.file ?? ""));
    return [title, withoutParameters(title), ...endings].map(inFile).find((found) => found.length > 0) ?? [];
  }

  /** Its declarations, or else the row of a table that names it. None when its name is computed. */
  bodies(test: TestResult): string[] {
    if (!this.#bodies.has(test)) {
      const declared = this.find(test).map(({ body }) => body);
      this.#bodies.set(test, declared.length > 0 ? declared : this.#rowsNaming(testTitle(test)));
    }
    return this.#bodies.get(test) ?? [];
  }

  #rowsNaming(title: string): string[] {
    return this.#texts.flatMap((text) => {
      const at = Math.max(...['"', "'", "`"].map((quote) => text.indexOf(quote + title + quote)));
      return at < 0 ? [] : [text.slice(at + title.length + 2, blockEnd(text, text.lastIndexOf("\n", at) + 1))];
    });
  }
}

export function testTitle({ title, name }: TestResult): string {
  return title ?? name;
}

/** A parametrised test's name, less the parameters that pytest and Go add to it. */
export function withoutParameters(title: string): string {
  return title.replace(/^(test\w*)\[.*\]$|^((?:Test|Fuzz)\w*)\/.*$/s, "$1$2");
}
