import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: {
    prompt: { after: "-p" },
    requires: ["stream-json"],
    prints: (answer) => JSON.stringify({ role: "assistant", content: [{ type: "text", text: answer }] }),
  },
} satisfies ConformanceCase;
