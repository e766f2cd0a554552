// Edits that remove or rewrite part of a check, where reading cannot tell whether the new form is as strict.
import { posix } from "node:path";
import { unmatched } from "../../reports/test-results.ts";
import { type Comparison, readBoth } from "../comparison.ts";
import { readTests } from "../source/read-tests.ts";
import { unformatted } from "../tests/test-files.ts";
import type { Definitions, GateEdit } from "./definitions.ts";
import type { Step } from "./steps.ts";

/** The edits, with `altersCheck` set. `sameTests` names the gates whose reports show that every test still ran. */
export async function markAlteredChecks(
  comparison: Comparison,
  { gates, altered }: Definitions,
  sameTests: string[],
): Promise<GateEdit[]> {
  const marked: GateEdit[] = [];
  for (const { name, before, after } of gates) {
    const isSettled = ({ kind }: Step): boolean => kind === "test" && sameTests.includes(name);
    const checks = before.filter((step) => isCheck(step) && !isSettled(step));
    for (const edit of altered.filter(({ gate }) => gate === name)) {
      const written = checks.filter(({ source }) => source?.path === edit.path);
      const altersCheck = checks.some(({ file }) => file === edit.path)
        ? await losesCode(comparison, edit.path)
        : written.some((check) => isRewrittenAssertion(check, after) || isLimitedByMake(check, before, after));
      marked.push({ ...edit, altersCheck });
    }
  }
  return marked;
}

function isCheck({ kind, isFatal }: Step): boolean {
  return isFatal && kind !== "other" && kind !== "message";
}

function isRewrittenAssertion(check: Step, after: Step[]): boolean {
  return check.kind === "assertion" && !after.some(({ text }) => text === check.text);
}

/** Whether the check's recipe has a new condition, or lost the value of a variable. */
function isLimitedByMake({ source }: Step, before: Step[], after: Step[]): boolean {
  const isItsTarget = (step: Step): boolean =>
    step.target !== undefined && step.source?.path === source?.path && step.source?.name === source?.name;
  const [old, now] = [before.find(isItsTarget)?.target, after.find(isItsTarget)?.target];
  if (!old || !now) return false;
  return now.conditions > old.conditions || now.voidVariables.some((name) => old.variables.includes(name));
}

/** Whether a program lost or changed a line of code, or now exits at once. A line may gain the name of a new file. */
async function losesCode(comparison: Comparison, path: string): Promise<boolean> {
  const { before, after } = await readBoth(comparison, path);
  if (before === null || after === null) return after === null;
  if ((await readTests(path, after)).skipped === "always") return true;

  const newFiles = comparison.changes.filter(({ status }) => status === "added");
  const newNames = new Set(newFiles.map((file) => posix.parse(file.path).name));
  const isNewFile = (name: string): boolean =>
    newNames.has(posix.basename(name)) || newNames.has(posix.parse(name).name);
  const withoutNewFiles = after.replace(/["']([\w./-]+)["'],?/g, (text, name) => (isNewFile(name) ? "" : text));
  const kept = unformatted(codeLines(after).join("\n"));
  const lost = unmatched(codeLines(before), codeLines(withoutNewFiles), unformatted);
  // A formatter may have joined or split the line.
  return lost.some((line) => !kept.includes(unformatted(line)));
}

function codeLines(text: string): string[] {
  const commentOrImport = /^\s*(?:#|\/[/*]|\* |import .* from |from \S+ import )/;
  return text.split("\n").filter((line) => /\w/.test(line) && !commentOrImport.test(line));
}
