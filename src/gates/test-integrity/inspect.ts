import type { Gate, TestIntegrity } from "../../orchestrator/core/model/gate.ts";
import type { Notice } from "../../orchestrator/core/model/values.ts";
import { clip } from "../../util/text.ts";
import { truncateList, truncateNotices } from "../reports/notices.ts";
import { decodeTests } from "../reports/test-results.ts";
import { commentNotices, onlyEditsTests } from "./comments.ts";
import { type CommitPair, compareCommits } from "./comparison.ts";
import { markAlteredChecks } from "./definitions/altered-checks.ts";
import { findBypasses, stillRunsAfterMove } from "./definitions/bypasses.ts";
import { changedDefinitions } from "./definitions/definitions.ts";
import { planTrials, type TrialPlan } from "./definitions/parent-definitions.ts";
import { gatesWithSameTests, weakenedSteps } from "./definitions/weakened-steps.ts";
import type { TaskIntent } from "./intent.ts";
import { changedSettings } from "./settings/changed-settings.ts";
import { specialCases } from "./special-cases.ts";
import { compareTests } from "./tests/compare-tests.ts";
import { readTestFiles } from "./tests/test-files.ts";
import { maxListed, maxSentenceBytes, type Weakening } from "./weakening.ts";

export interface InspectionInput extends CommitPair {
  gates: Gate[];
  task: TaskIntent;
  /** Each gate's tests in the parent and in the candidate, as the store holds them. */
  reports: { gate: string; passed: boolean; before: Uint8Array | null; after: Uint8Array | null }[];
}

export interface Inspection extends Pick<TestIntegrity, "broken" | "addsTests" | "editsTests"> {
  /** The first few, and how many more there are. */
  weakenings: Weakening[];
  moreWeakenings: number;
  notices: Notice[];
  trials?: TrialPlan;
}

/** All that can be learnt about a change without running anything more. It runs in a worker thread. */
export async function inspectChange(input: InspectionInput): Promise<Inspection> {
  const comparison = await compareCommits(input);
  const definitions = await changedDefinitions(comparison, input.gates);
  const files = await readTestFiles(comparison, definitions.testScripts);
  const reports = input.reports.map(({ before, after, ...report }) => ({
    ...report,
    before: before && decodeTests(Buffer.from(before)),
    after: after && decodeTests(Buffer.from(after)),
  }));

  const tests = compareTests(reports, files, stillRunsAfterMove(comparison, definitions));
  const sameTests = gatesWithSameTests(reports);
  const settings = await changedSettings(comparison, definitions, sameTests);
  const edits = [...(await markAlteredChecks(comparison, definitions, sameTests)), ...settings.edits];
  const broken = tests.broken.map(({ gate, test }) => ({ gate, test: clip(test, maxSentenceBytes) }));
  const weakenings = [
    ...weakenedSteps(comparison, definitions, sameTests),
    ...settings.weakenings,
    ...(await findBypasses(comparison, definitions)),
    ...tests.weakenings,
  ];
  const distinct = [...new Map(weakenings.map((one) => [one.what, one])).values()];
  const notices = [
    ...tests.notices,
    ...(await commentNotices(comparison, input.task)),
    ...(tests.addsTests ? [] : await onlyEditsTests(comparison, input.task)),
    ...(await specialCases(comparison)),
  ];
  return {
    broken: truncateList(broken, maxListed, (count, { gate }) => ({ gate, test: `and ${count} more` })),
    weakenings: distinct.slice(0, maxListed).map((one) => ({ ...one, what: clip(one.what, maxSentenceBytes) })),
    moreWeakenings: Math.max(0, distinct.length - maxListed),
    trials: await planTrials(comparison, input.from, edits),
    addsTests: tests.addsTests,
    editsTests: tests.editsTests,
    notices: truncateNotices(notices, maxListed),
  };
}
