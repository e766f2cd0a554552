import { expect, test } from "vitest";
import { lockFiles } from "../../src/orchestrator/core/lock-files.ts";
import { mayOverlap, ownedBy, protectedEntries } from "../../src/orchestrator/core/ownership.ts";
import { outline } from "./run-builder.ts";

const task = (...files: string[]) => outline("task", { files });

test.each([
  ["src/a.ts", "src/a.ts", true],
  ["src", "src/deep/a.ts", true],
  ["src", "src2/a.ts", false],
  ["src/**", "src/.hidden/a.ts", true],
  ["src/*.ts", "src/deep/a.ts", false],
  ["app/[id]/page.tsx", "app/[id]/page.tsx", true],
  ["app/(shop)", "app/(shop)/page.tsx", true],
  ["packages/*/src", "packages/web/src/a.ts", true],
  ["!notes.md", "README.md", false],
  ["package.json", "package-lock.json", true],
  ["packages/web/package.json", "pnpm-lock.yaml", true],
  ["packages/web/package.json", "packages/api/yarn.lock", false],
  ["go.mod", "go.sum", true],
  ["constructor", "go.sum", false],
])("the entry %s owns %s: %s", (entry, path, owns) => {
  expect(ownedBy(task(entry), lockFiles)(path)).toBe(owns);
});

test.each([
  ["a.txt", "b.txt", false],
  ["src", "src/a.ts", true],
  ["src/a/**", "src/b/**", false],
  ["src/**", "src/b/*.ts", true],
  ["**", "README.md", true],
  ["**/*.md", "src/a.ts", false],
  ["**/*.md", "docs", true],
  ["src/*.ts", "src/*.css", false],
  ["src/a*.ts", "src/*b.ts", true],
  ["src/*.ts", "src/a.ts", true],
  ["src/*.{ts,tsx}", "src/a.tsx", true],
  ["{src/a,lib}/x.ts", "lib/x.ts", true],
  ["*/index.ts", "src", true],
  ["**/*.ts", "lib/v1.2/*", true],
  ["web/package.json", "api/package.json", true],
])("%s may overlap %s: %s", (one, other, overlap) => {
  expect([mayOverlap(task(one), task(other), lockFiles), mayOverlap(task(other), task(one), lockFiles)]).toEqual([
    overlap,
    overlap,
  ]);
});

test("only an entry inside a protected pattern owns a protected path", () => {
  const files = ["**", "*", ".github", ".GitHub/x.yml", "infra/db/**", "infrastructure", "CODEOWNERS"];
  expect(protectedEntries(task(...files), [".github/**", "infra/**", "**/CODEOWNERS"])).toEqual([
    ".github",
    ".GitHub/x.yml",
    "infra/db/**",
    "CODEOWNERS",
  ]);
});
