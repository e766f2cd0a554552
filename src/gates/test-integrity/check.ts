import type { TestIntegrity } from "../../orchestrator/core/model/gate.ts";
import type { Notice } from "../../orchestrator/core/model/values.ts";
import type { Gated } from "../../orchestrator/core/work.ts";
import { clip } from "../../util/text.ts";
import { truncateNotices } from "../reports/notices.ts";
import type { GateContext } from "../run/gate.ts";
import { DeadlineError, inThread } from "../thread.ts";
import { tryEdits } from "./definitions/try-edits.ts";
import type { Inspection, InspectionInput, inspectChange } from "./inspect.ts";
import { maxListed, maxSentenceBytes, type Weakening } from "./weakening.ts";

export interface GatedChange {
  parent: Gated;
  candidate: Gated;
  task: InspectionInput["task"];
  changesTests: boolean;
}

/** Compares a candidate's tests and gate definitions with its parent's, to find any that it broke or weakened. */
export async function checkTestIntegrity(context: GateContext, change: GatedChange): Promise<TestIntegrity> {
  const { weakenings, moreWeakenings, notices, trials, ...found } = await inspect(context, change);
  if (trials && weakenings.length === 0 && found.broken.length === 0 && !change.changesTests) {
    const tried = await tryEdits(context, change, trials);
    weakenings.push(...tried.weakenings.slice(0, maxListed));
    notices.unshift(...truncateNotices(tried.notices, maxListed));
  } else if (change.changesTests) {
    const edits = trials?.edits.filter(({ path }) => !weakenings.some((other) => other.path === path)) ?? [];
    const shown = edits.map(({ path, what }): Notice => ({ kind: "changed-gate", path, detail: `${what}.` }));
    notices.unshift(...truncateNotices(shown, maxListed));
  }
  const more = moreWeakenings > 0 ? [{ path: "", what: `And ${moreWeakenings} more.`, remedy: "" }] : [];
  const all = [...weakenings, ...more];
  if (change.changesTests)
    notices.unshift(...all.map(({ path, what }): Notice => ({ kind: "changed-tests", path, detail: what })));
  return {
    ...found,
    weakened: change.changesTests ? [] : all.map(formatWeakening),
    notices: notices.map((notice) => ({ ...notice, detail: clip(notice.detail, maxSentenceBytes) })),
  };
}

async function inspect(context: GateContext, { parent, candidate, task }: GatedChange): Promise<Inspection> {
  const { source, policy, signal } = context;
  const load = async (digest: string | undefined): Promise<Buffer | null> => (digest ? context.getBlob(digest) : null);
  const reports = await Promise.all(
    candidate.round.verdicts.map(async ({ gate, result, tests }) => ({
      gate,
      passed: result === "passed",
      before: await load(parent.round.verdicts.find((verdict) => verdict.gate === gate)?.tests?.list),
      after: await load(tests?.list),
    })),
  );
  const commits = { gitDir: source.mirror.path, from: parent.commit, to: candidate.commit, tests: policy.tests };
  const input = { ...commits, gates: policy.gates, task, reports };
  return inThread<typeof inspectChange>("inspectChange", input, signal).catch((error: unknown) => {
    if (!(error instanceof DeadlineError)) throw error;
    // To let it land would make a slow pattern a way to hide a lost test.
    const what = `Its tests could not be compared with its parent's. ${error.message}`;
    const weakenings = [{ path: "", what, remedy: "Change fewer tests at once, and simplify any new pattern." }];
    return { broken: [], weakenings, moreWeakenings: 0, notices: [], addsTests: false };
  });
}

function formatWeakening({ what, remedy }: Weakening): string {
  return `${clip(what, maxSentenceBytes)} ${remedy}`.trim();
}
