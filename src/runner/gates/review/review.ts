import type { Review, Round } from "../../../orchestrator/model/gate.ts";
import type { Policy } from "../../../orchestrator/model/policy.ts";
import type { Notice } from "../../../orchestrator/model/values.ts";
import { clip } from "../../../text.ts";
import type { Mirror } from "../../git/mirror.ts";
import { compare } from "../changed-files.ts";
import { decodeTests, type TestResult } from "../reports/test-list.ts";
import { alteredGates } from "./altered-gates.ts";
import { changedAssertions } from "./assertions.ts";
import { compareReports, type Reports } from "./by-report.ts";
import { compareSources } from "./by-source.ts";
import { changedDefinitions } from "./definitions.ts";
import { detours, followsMoves } from "./detours.ts";
import { readTestFiles } from "./test-files.ts";
import type { Weakening } from "./weakening.ts";

export interface Candidacy {
  mirror: Mirror;
  policy: Policy;
  parent: { commit: string; round: Round };
  candidate: { commit: string; round: Round };
  changesTests: boolean;
  getBlob(digest: string): Promise<Buffer | null>;
}

const mostListed = 20;
const maxSentenceBytes = 600;

/** Sets a candidate's tests and gate definitions beside its parent's. */
export async function reviewCandidate(candidacy: Candidacy): Promise<Review> {
  const { mirror, policy, parent, candidate, changesTests } = candidacy;
  const comparison = await compare(mirror, parent.commit, candidate.commit, policy.tests);
  const definitions = await changedDefinitions(comparison, policy.gates);
  const files = await readTestFiles(comparison, definitions.testScripts);
  const reports = await reportsOf(candidacy);

  const byReport = compareReports(reports, files);
  const bySource = compareSources(reports, files, followsMoves(comparison, definitions));
  const weakenings = [
    ...(await alteredGates(comparison, definitions)),
    ...detours(comparison, definitions),
    ...byReport.weakened,
    ...bySource.weakened,
  ];
  const allowed = weakenings.map(({ path, what }): Notice => ({ kind: "changed-tests", path, detail: what }));
  const notices = [
    ...cutShort(changesTests ? allowed : [], moreNotices),
    ...cutShort(changedAssertions(files), moreNotices),
  ];
  const broken = byReport.broken.map(({ gate, test }) => ({ gate, test: clip(test, maxSentenceBytes) }));
  return {
    broken: cutShort(broken, (count, { gate }) => ({ gate, test: `and ${count} more` })),
    weakened: cutShort(changesTests ? [] : [...new Set(weakenings.map(sentenceOf))], (count) => `And ${count} more.`),
    addsTests: byReport.addsTests || bySource.addsTests,
    notices: notices.map((notice) => ({ ...notice, detail: clip(notice.detail, maxSentenceBytes) })),
  };
}

async function reportsOf({ parent, candidate, getBlob }: Candidacy): Promise<Reports[]> {
  const listOf = async (digest: string | undefined): Promise<TestResult[] | null> => {
    if (digest === undefined) return null;
    const blob = await getBlob(digest);
    if (!blob) throw new Error(`The list of tests ${digest} is missing from the store.`);
    return decodeTests(blob);
  };
  return Promise.all(
    candidate.round.verdicts.map(async ({ gate, result, tests }) => ({
      gate,
      passed: result === "passed",
      before: await listOf(parent.round.verdicts.find((verdict) => verdict.gate === gate)?.tests?.list),
      after: await listOf(tests?.list),
    })),
  );
}

function sentenceOf({ what, remedy }: Weakening): string {
  return `${clip(what, maxSentenceBytes)} ${remedy}`;
}

function cutShort<T>(items: T[], mark: (count: number, first: T) => T): T[] {
  const firstCut = items[mostListed];
  return firstCut === undefined ? items : [...items.slice(0, mostListed), mark(items.length - mostListed, firstCut)];
}

function moreNotices(count: number, first: Notice): Notice {
  return { ...first, detail: `And ${count} more, from this file on.` };
}
