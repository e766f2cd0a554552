import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: {
    prompt: { after: "--message" },
    requires: ["--yes"],
    failures: { quota: { code: 75 }, auth: { code: 77 }, work: { stdout: "Rate limit exceeded: 429", code: 1 } },
  },
  settings: { args: ["--yes"], promptFlag: "--message", modelFlag: "--model" },
} satisfies ConformanceCase;
