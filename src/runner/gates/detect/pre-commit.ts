import type { Detected, Detector, Project } from "./detector.ts";

export const preCommit: Detector = {
  name: "pre-commit",
  manifest: /^\.pre-commit-config\.yaml$/,
  rootOnly: true,
  async detect(project: Project): Promise<Detected> {
    const settings = await project.text(".pre-commit-config.yaml");
    const downloads = /repo: *(?!["']?(?:local|meta)\b)\S|additional_dependencies/.test(settings);
    // Hooks are fetched in set-up, which may reach their hosts. Without the tool only this gate should be lost.
    const run = "{ ! command -v pre-commit >/dev/null || pre-commit install-hooks; }";
    const reuse = { keyFiles: [".pre-commit-config.yaml"], folders: ["~/.cache/pre-commit"] };
    return {
      install: downloads ? { run, reuse } : undefined,
      gates: [{ role: "pre-commit", run: "pre-commit run --all-files" }],
    };
  },
};
