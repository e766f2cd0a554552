import type { TestIntegrity } from "../../../orchestrator/core/model/gate.ts";
import { isNamedAsTest } from "../file-kinds.ts";
import { compareReports, type GateReports } from "./by-report.ts";
import { compareDeclaredTests, compareWholeFiles } from "./by-source.ts";
import { addsTests, editsTests, noteChangedAssertions } from "./edits.ts";
import { Findings } from "./findings.ts";
import { pairTests } from "./pairing.ts";
import type { TestFile } from "./test-files.ts";

type TestComparison = Pick<TestIntegrity, "broken" | "addsTests" | "editsTests"> &
  Pick<Findings, "weakenings" | "notices">;

/** Compares a candidate's tests with its parent's: by the gates' reports first, and by source where those are silent. */
export function compareTests(
  reports: GateReports[],
  files: TestFile[],
  stillRuns: (from: string, to: string) => boolean,
): TestComparison {
  // A runner that finds tests by their files' names would not find one in a file that is named otherwise.
  const mayMove = (from: string, to: string): boolean =>
    from === to || ((isNamedAsTest(to) || !isNamedAsTest(from) || to.endsWith(".rs")) && stillRuns(from, to));
  const findings = new Findings();
  const pairing = pairTests(files, mayMove);
  const reported = compareReports(reports, files, pairing, findings);
  compareDeclaredTests(files, pairing, reported, findings);
  compareWholeFiles(files, mayMove, reported, findings);
  noteChangedAssertions(files, findings);
  return {
    broken: reported.broken,
    weakenings: findings.weakenings,
    notices: findings.notices,
    addsTests: reported.addsTests || addsTests(files, pairing),
    editsTests: files.some(editsTests),
  };
}
