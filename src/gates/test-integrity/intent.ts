import type { TaskOutline } from "../../orchestrator/core/model/plan.ts";

export type TaskIntent = Pick<TaskOutline, "title" | "files">;

const subjects = {
  tests: /\b(?:(?:unit|doc)?test\w*|specs?|cover\w*|fuzz\w*|bench\w*|examples?|repro\w*)\b/i,
  comments:
    /\b(?:\w*docs?|document\w*|docstrings?|comment\w*|typos?|spell\w*|grammar|word\w*|readme|change ?log|licen[cs]\w*|copyright|links?|urls?|examples?|notes?|todos?|clarif\w*|explain\w*|describe\w*|mention\w*)\b/i,
};
/** "Fix URL parsing" and "Fix the failing test" name those subjects, but ask for working code. */
const behaviour = /\b(?:bugs?|crash\w*|panic\w*|fail(?:s|ing|ures?)|parsing|handling|encoding|decoding|escaping)\b/i;
const repair = /^(?:fix|repair|resolve)/i;
const onlyProse = /\b(?:docs?|documentation|docstrings?|typos?|spelling|readme)\b/i;

export function asksForFix(task: TaskIntent): boolean {
  return repair.test(task.title) && !asksOnlyFor(task, "tests") && !asksOnlyFor(task, "comments");
}

/**
 * Whether a task asked for nothing more than tests, or than comments and docs. Only the title's first clause is read:
 * "Fix the parser and add a test" asks for more. So does a title in another language, which costs a notice at worst.
 */
export function asksOnlyFor({ title }: TaskIntent, subject: keyof typeof subjects): boolean {
  const [request = ""] = title.split(/,|;| (?:and|with|when|so|that) /i, 1);
  if (repair.test(request) && behaviour.test(request) && !onlyProse.test(request)) return false;
  return subjects[subject].test(request);
}
