import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";
import { captureReport, testCommands } from "../test-runners.ts";

export const cargo: Detector = {
  name: "cargo",
  manifest: /^Cargo\.toml$/,
  async detect(project: Project): Promise<Detected> {
    const manifest = await project.text("Cargo.toml");
    const scope = /^\[workspace[\].]/m.test(manifest) ? " --workspace" : "";
    const run = `cargo test${scope}`;
    const gates: DetectedGate[] = [{ role: "test", run, report: await report(run, project) }];
    // `target` is never reused: it holds builds of the repository's own code.
    const reuse = { keyFiles: ["**/Cargo.{toml,lock}", ".cargo/**"], folders: ["~/.cargo/registry", "~/.cargo/git"] };
    const downloads = /^source = /m.test(await project.text("Cargo.lock"));
    return { install: { run: downloads ? "cargo fetch" : "cargo --version", reuse }, gates };
  },
  report,
};

function report(script: string, project: Project): Promise<DetectedGate["report"]> {
  return captureReport(script, project, testCommands.cargo);
}
