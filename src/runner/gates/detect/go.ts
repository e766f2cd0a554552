import type { Detected, Detector, Project } from "./detector.ts";

export const go: Detector = {
  name: "go",
  manifest: /^go\.mod$/,
  // `./...` stops at another module's edge.
  standsAlone: /^go\.mod$/,
  async detect(project: Project): Promise<Detected> {
    const downloads = /^require\b/m.test(await project.text("go.mod")) && !project.has("vendor/modules.txt");
    // Each round starts with an empty cache, and most of a small module's build is the standard library.
    const run = `${downloads ? "go mod download && " : ""}go build testing/...`;
    const folders = ["~/go/pkg/mod", "~/.cache/go-build", "~/Library/Caches/go-build"];
    return {
      install: { run, reuse: { keyFiles: ["**/go.{mod,sum,work,work.sum}"], folders } },
      gates: [
        { role: "lint", run: "go vet ./..." },
        { role: "test", run: "go test ./...", report: { format: "go-json", command: "go test -json ./..." } },
      ],
    };
  },
};
