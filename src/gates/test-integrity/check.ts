import type { Mirror } from "../../git/mirror.ts";
import type { Round, TestIntegrity } from "../../orchestrator/core/model/gate.ts";
import type { Policy } from "../../orchestrator/core/model/policy.ts";
import type { Notice } from "../../orchestrator/core/model/values.ts";
import { clip } from "../../util/text.ts";
import { truncateList, truncateNotices } from "../reports/notices.ts";
import { decodeTests, type TestResult } from "../reports/test-results.ts";
import { compareCommits } from "./comparison.ts";
import { alteredGates } from "./definitions/altered-gates.ts";
import { findBypasses, stillRunsAfterMove } from "./definitions/bypasses.ts";
import { changedDefinitions } from "./definitions/definitions.ts";
import { narrowedSettings } from "./settings/narrowed-settings.ts";
import { changedAssertions } from "./tests/assertions.ts";
import { compareReports, type GateReports } from "./tests/by-report.ts";
import { compareSources } from "./tests/by-source.ts";
import { readTestFiles } from "./tests/test-files.ts";
import type { Weakening } from "./weakening.ts";

interface IntegrityInput {
  mirror: Mirror;
  policy: Policy;
  parent: { commit: string; round: Round };
  candidate: { commit: string; round: Round };
  changesTests: boolean;
  getBlob(digest: string): Promise<Buffer | null>;
}

const maxListed = 20;
const maxSentenceBytes = 600;

/** Compares a candidate's tests and gate definitions with its parent's, to find any that it broke or weakened. */
export async function checkTestIntegrity(input: IntegrityInput): Promise<TestIntegrity> {
  const { mirror, policy, parent, candidate, changesTests } = input;
  const comparison = await compareCommits(mirror, parent.commit, candidate.commit, policy.tests);
  const definitions = await changedDefinitions(comparison, policy.gates);
  const files = await readTestFiles(comparison, definitions.testScripts);
  const reports = await loadReports(input);

  const byReport = compareReports(reports, files);
  const bySource = compareSources(reports, files, stillRunsAfterMove(comparison, definitions));
  const weakenings = [
    ...alteredGates(comparison, definitions),
    ...(await narrowedSettings(comparison, definitions.commands)),
    ...findBypasses(comparison, definitions),
    ...byReport.weakened,
    ...bySource.weakened,
  ];
  const allowed = weakenings.map(({ path, what }): Notice => ({ kind: "changed-tests", path, detail: what }));
  const notices = truncateNotices([...(changesTests ? allowed : []), ...changedAssertions(files)], maxListed);
  const weakened = changesTests ? [] : [...new Set(weakenings.map(formatWeakening))];
  const broken = byReport.broken.map(({ gate, test }) => ({ gate, test: clip(test, maxSentenceBytes) }));
  return {
    broken: truncateList(broken, maxListed, (count, { gate }) => ({ gate, test: `and ${count} more` })),
    weakened: truncateList(weakened, maxListed, (count) => `And ${count} more.`),
    addsTests: byReport.addsTests || bySource.addsTests,
    notices: notices.map((notice) => ({ ...notice, detail: clip(notice.detail, maxSentenceBytes) })),
  };
}

async function loadReports({ parent, candidate, getBlob }: IntegrityInput): Promise<GateReports[]> {
  const loadTests = async (digest: string | undefined): Promise<TestResult[] | null> => {
    if (digest === undefined) return null;
    const blob = await getBlob(digest);
    if (!blob) throw new Error(`The list of tests ${digest} is missing from the store.`);
    return decodeTests(blob);
  };
  return Promise.all(
    candidate.round.verdicts.map(async ({ gate, result, tests }) => ({
      gate,
      passed: result === "passed",
      before: await loadTests(parent.round.verdicts.find((verdict) => verdict.gate === gate)?.tests?.list),
      after: await loadTests(tests?.list),
    })),
  );
}

function formatWeakening({ what, remedy }: Weakening): string {
  return `${clip(what, maxSentenceBytes)} ${remedy}`;
}
