import type { Detected, Detector } from "../detector.ts";

export const preCommit: Detector = {
  name: "pre-commit",
  manifest: /^\.pre-commit-config\.yaml$/,
  rootOnly: true,
  async detect(): Promise<Detected> {
    // Set-up fetches the hooks, since it can reach their hosts. A missing pre-commit must fail only its own gate.
    const run = "{ ! command -v pre-commit >/dev/null || pre-commit install-hooks; }";
    const reuse = { keyFiles: [".pre-commit-config.yaml"], folders: ["~/.cache/pre-commit"] };
    return {
      install: { run, reuse },
      gates: [{ role: "pre-commit", run: "pre-commit run --all-files" }],
    };
  },
};
