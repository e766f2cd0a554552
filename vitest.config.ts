import { defineConfig } from "vitest/config";

export default defineConfig({
  // Node 20 has no `await using`.
  oxc: { target: "node20" },
  test: {
    globalSetup: ["test/support/build-first.ts"],
    setupFiles: ["test/support/loopback-only.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    projects: [
      {
        extends: true,
        test: { name: "quick", include: ["test/**/*.test.ts"], exclude: ["test/slow/**", "**/fixtures/**"] },
      },
      { extends: true, test: { name: "slow", include: ["test/slow/**/*.test.ts"], testTimeout: 600_000 } },
    ],
  },
});
