// What the parent's tests showed on a change's code. One that fails is behaviour that changed, which an edit hid.
import type { Notice } from "../../../orchestrator/core/model/values.ts";
import { compact, groupBy, unique } from "../../../util/lists.ts";
import { clip, inlineCode, listed } from "../../../util/text.ts";
import { hasDiagnostics } from "../../reports/annotations.ts";
import { truncateNotices } from "../../reports/notices.ts";
import { mergeRerun, type TestResult, testKey, unmatched, without, withStatus } from "../../reports/test-results.ts";
import { compareCommits } from "../comparison.ts";
import { maxListed } from "../weakening.ts";
import { EditedFiles } from "./edited-files.ts";
import { failsOnlyCoverage, quoteMessage, quoteOutput, shortName } from "./quotes.ts";
import { decodeResults, type GateResult, type ProvenChange, resultOf } from "./results.ts";

interface OldTestTrial extends ProvenChange {
  trial: GateResult[];
  /** A first run of the same trial. */
  earlier?: GateResult[];
  edited: string[];
  /** What reading the change gave. */
  notices: Notice[];
}

export interface OldTestFindings {
  notices: Notice[];
  settled: string[];
  /** The keys of the old tests that fail, and the names of the gates that fail without a report. */
  bent: string[];
}

interface GateFindings {
  gate: string;
  passed: TestResult[];
  failed: TestResult[];
  skipped: TestResult[];
  /** A quotation, when the gate has no report and fails. */
  failure?: string;
  /** A quotation, when some old tests could not be built or loaded. */
  obstacle?: { file?: string; quote: string };
  /** The tests that passed on the parent, and now failed or did not run. */
  notPassed: TestResult[];
  /** It has a report, and nothing in the gate went worse with the old tests. */
  isIntact: boolean;
}

const maxNotices = 10;
const maxNoticeBytes = 1500;

export async function judgeOldTests(input: OldTestTrial): Promise<OldTestFindings> {
  const assertions = input.notices.filter(({ kind }) => kind === "changed-assertion");
  const files = await EditedFiles.read(await compareCommits(input), input.edited, assertions);
  const gates = input.trial.map(({ gate }) => judgeGate(input, gate));
  const failed = gates.flatMap((gate) => gate.failed);

  const byFile = [...groupBy(failed, (test) => files.declaring(test))];
  const changes = [
    ...byFile.map(([path, tests]) => ({ what: describeFailures(tests), edit: files.blame(path) })),
    ...gates
      .filter(({ failure }) => failure)
      .map(({ gate, failure }) => ({
        what: `With the old tests, the gate ${inlineCode(gate)} fails on the new code: ${failure}.`,
        edit: files.blame(undefined),
      })),
  ];
  const [obstacle] = compact(gates.map((gate) => gate.obstacle));
  const notices = compact<Notice>([
    ...changes.map(({ what, edit }): Notice => {
      const detail = clip(`${what} The edit that hid this: ${edit.quote}`, maxNoticeBytes);
      return { kind: "changed-behaviour", path: edit.path, detail };
    }),
    obstacle && {
      kind: "unchecked-tests",
      path: files.blame(obstacle.file).path,
      detail: `Old tests no longer build or load on the new code, so they could not check it: ${obstacle.quote}.`,
    },
  ]);

  const quoted = changes.slice(0, maxNotices).flatMap(({ edit }) => edit.quoted);
  const suspects = new Set([...changes.flatMap(({ edit }) => edit.suspects), obstacle?.file]);
  const cleared = clearedFiles(files, gates).filter((path) => !suspects.has(path));
  const settled = new Set([...quoted, ...cleared]);
  // The notice that ends a truncated list stands for other files too.
  if (input.edited.some((path) => !settled.has(path))) settled.delete(assertions[maxListed]?.path ?? "");
  return {
    notices: truncateNotices(notices, maxNotices),
    settled: unique(assertions.map(({ path }) => path)).filter((path) => settled.has(path)),
    bent: [...failed.map(testKey), ...gates.filter(({ failure }) => failure).map(({ gate }) => gate)],
  };
}

function judgeGate(input: OldTestTrial, gate: string): GateFindings {
  const { before, after, trial } = decodeResults(input, gate);
  const earlier = resultOf(input.earlier ?? [], gate);
  const tests = mergeRerun(trial.tests, earlier.tests) ?? [];
  const passed = withStatus(tests, "passed");
  const notPassed = without(withStatus(before.tests, "passed"), passed);
  const none = { gate, passed, notPassed, skipped: withStatus(tests, "skipped"), failed: [], isIntact: false };
  const failedEachTime = trial.result !== "passed" && earlier.result !== "passed";
  const turnedRed = after.result === "passed" && failedEachTime && !failsOnlyCoverage(trial.output);

  if (tests.length === 0) {
    if (!turnedRed) return none;
    const quote = quoteOutput(trial.output);
    // Where there was a report, or a compiler or linter complains, the gate stopped before any test could fail.
    const stoppedEarly = before.tests.length > 0 || hasDiagnostics(trial.output) || trial.result === "not-run";
    return stoppedEarly ? { ...none, obstacle: { quote } } : { ...none, failure: quote };
  }

  const failures = without(withStatus(tests, "failed"), withStatus(after.tests, "failed"));
  // A script with no named tests is reported as a whole even when it loads.
  const known = new Set(before.tests.map(testKey));
  const isLoadError = (test: TestResult): boolean => test.whole === true && !known.has(testKey(test));
  const unloaded = failures.find(isLoadError);
  return {
    ...none,
    failed: failures.filter((test) => !isLoadError(test)),
    obstacle: unloaded && { file: unloaded.file, quote: quoteMessage(unloaded) },
    isIntact: notPassed.length === 0 && !turnedRed,
  };
}

function describeFailures(tests: TestResult[]): string {
  const names = listed(unique(tests.map(shortName)), 5);
  const [first] = tests;
  const subject = tests.length > 1 ? `The old tests ${names} fail` : `The old test ${names} fails`;
  return `${subject} on the new code${first?.message ? `: ${quoteMessage(first)}` : ""}.`;
}

/** The files whose old tests ran and passed. What tests only use is cleared when all of them did. */
function clearedFiles(files: EditedFiles, gates: GateFindings[]): string[] {
  const filesOf = (kind: "passed" | "notPassed" | "skipped"): string[] =>
    unique(compact(gates.flatMap((gate) => gate[kind].map((test) => files.declaring(test)))));
  // The edit may be in the very test that is skipped.
  const passed = unmatched(filesOf("passed"), [...filesOf("notPassed"), ...filesOf("skipped")], String);
  return [...passed, ...(gates.every(({ isIntact }) => isIntact) ? files.support() : [])];
}
