import type { Detected, DetectedGate, Detector, Project } from "../detector.ts";

export const cargo: Detector = {
  name: "cargo",
  manifest: /^Cargo\.toml$/,
  async detect(project: Project): Promise<Detected> {
    const manifest = await project.text("Cargo.toml");
    const scope = /^\[workspace[\].]/m.test(manifest) ? " --workspace" : "";
    const run = `cargo test${scope}`;
    const gates: DetectedGate[] = [
      { role: "test", run, report: { format: "cargo", command: `${run} --no-fail-fast 2>&1` } },
    ];
    if (project.has("clippy.toml", ".clippy.toml") || /lints\.clippy\]/.test(manifest)) {
      gates.unshift({ role: "lint", run: `cargo clippy${scope} --all-targets` });
    }
    // `target` is never reused: it holds builds of the repository's own code.
    const reuse = { keyFiles: ["**/Cargo.{toml,lock}", ".cargo/**"], folders: ["~/.cargo/registry", "~/.cargo/git"] };
    const downloads = /^source = /m.test(await project.text("Cargo.lock"));
    return { install: { run: downloads ? "cargo fetch" : "cargo --version", reuse }, gates };
  },
};
