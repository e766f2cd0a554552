import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: {
    prompt: { after: "-p" },
    requires: ["--bare", "--yes"],
    prints: (answer) => JSON.stringify({ type: "result", content: answer }),
  },
} satisfies ConformanceCase;
