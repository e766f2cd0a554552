import type { Detected, Detector } from "../detector.ts";

export const preCommit: Detector = {
  name: "pre-commit",
  manifest: /^\.pre-commit-config\.yaml$/,
  rootOnly: true,
  async detect(): Promise<Detected> {
    // Hooks are fetched in set-up, which may reach their hosts. Without the tool only this gate should be lost.
    const run = "{ ! command -v pre-commit >/dev/null || pre-commit install-hooks; }";
    const reuse = { keyFiles: [".pre-commit-config.yaml"], folders: ["~/.cache/pre-commit"] };
    return {
      install: { run, reuse },
      gates: [{ role: "pre-commit", run: "pre-commit run --all-files" }],
    };
  },
};
