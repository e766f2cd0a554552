import type { Proof } from "./model/gate.ts";
import type { Landing, Task } from "./model/state.ts";
import type { Notice } from "./model/values.ts";

const unchecked: Notice = {
  kind: "unchecked-tests",
  path: "",
  detail: "A task edited tests, and their old versions could not be run on its code. Read those edits.",
};

/**
 * All that a reviewer should know about a landed task's tests: what reading them found, and what running them showed.
 * A task that was carried to another commit has its evidence in an earlier landing, `proved`.
 */
export function testNotices(landing: Landing, proved: Landing = landing): Notice[] {
  const evidence = proved.evidence === "running" ? null : proved.evidence;
  const isAssertion = ({ kind }: Notice): boolean => kind === "changed-assertion";
  const read = landing.integrity.notices.filter(
    (notice) => !isAssertion(notice) || !evidence?.settled?.includes(notice.path),
  );
  const isUnchecked = proved.attempt !== null && proved.integrity.editsTests === true && !evidence?.settled;
  return [...(evidence?.notices ?? []), ...read, ...(isUnchecked && !read.some(isAssertion) ? [unchecked] : [])];
}

/** How the new tests of each landed task that has some did on the code before it. */
export function taskProofs(tasks: Task[]): { task: string; proof: Proof }[] {
  return tasks.flatMap(({ outline, landing }) => {
    const evidence = landing?.integrity.addsTests && landing.evidence;
    return evidence && evidence !== "running" ? { task: outline.id, proof: evidence.proof } : [];
  });
}
