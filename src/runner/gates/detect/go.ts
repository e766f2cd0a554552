import type { Detected, Detector, Project } from "./detector.ts";

export const go: Detector = {
  name: "go",
  manifest: /^go\.mod$/,
  // `./...` stops at another module's edge.
  standsAlone: /^go\.mod$/,
  async detect(project: Project): Promise<Detected> {
    const downloads = /^require\b/m.test(await project.text("go.mod")) && !project.has("vendor/modules.txt");
    const reuse = { keyFiles: ["**/go.{mod,sum,work,work.sum}"], folders: ["~/go/pkg/mod"] };
    return {
      install: downloads ? { run: "go mod download", reuse } : undefined,
      gates: [
        { role: "lint", run: "go vet ./..." },
        { role: "test", run: "go test ./...", report: { format: "go-json", command: "go test -json ./..." } },
      ],
    };
  },
};
