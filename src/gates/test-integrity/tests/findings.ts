import type { Notice } from "../../../orchestrator/core/model/values.ts";
import { clip } from "../../../util/text.ts";
import { remedies, type Weakening } from "../weakening.ts";

/** What the comparison of tests finds. What is certain refuses the change, and what is suspect is shown. */
export class Findings {
  readonly weakenings: Weakening[] = [];
  readonly notices: Notice[] = [];
  readonly #idle = new Set<string>();

  refuse(path: string, what: string, remedy: string = remedies.restoreTest): void {
    this.weakenings.push({ path, what, remedy });
  }

  note(kind: Notice["kind"], path: string, detail: string): void {
    this.notices.push({ kind, path, detail });
  }

  rewritten(path: string, test: string): void {
    this.note("suspect-test", path, `The test ${quote(test)} is gone. Check that the new tests cover what it did.`);
  }

  /** The report and the source may both show it. */
  idle(path: string, title: string, why: string): void {
    if (!this.#idle.has(`${path}\n${title}`)) this.note("idle-test", path, `The new test ${quote(title)} ${why}.`);
    this.#idle.add(`${path}\n${title}`);
  }
}

export function quote(code: string): string {
  return `\`${clip(code.trim().replaceAll("`", "'").replace(/\s+/g, " "), 240)}\``;
}
