import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import { captureReport, testCommands } from "../test-runners.ts";

export const go: Detector = {
  name: "go",
  manifest: /^go\.mod$/,
  // `./...` does not enter nested modules.
  standalone: /^go\.mod$/,
  async detect(project: Project): Promise<Detected> {
    const downloads = /^require\b/m.test(await project.text("go.mod")) && !project.has("vendor/modules.txt");
    // Most of a small module's time is spent building and vetting the standard library, so set-up fills the cache that
    // each round starts from. The two commands vet with different checks, which are cached separately.
    const warm = "go vet testing/iotest && go test -run=NONE testing/iotest";
    const run = `${downloads ? "go mod download && " : ""}${warm}`;
    const folders = ["~/go/pkg/mod", "~/.cache/go-build", "~/Library/Caches/go-build"];
    return {
      install: { run, reuse: { keyFiles: ["**/go.{mod,sum,work,work.sum}"], folders } },
      gates: [{ role: "test", run: "go test ./...", report: await report("go test ./...", project) }],
    };
  },
  report,
};

function report(script: string, project: Project): Promise<DetectedGate["report"]> {
  return captureReport(script, project, testCommands.go);
}
