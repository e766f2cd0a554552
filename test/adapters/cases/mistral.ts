import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: {
    prompt: "stdin",
    requires: ["-p", "--auto-approve", "--trust"],
    prints: (answer) => JSON.stringify({ role: "assistant", content: answer }),
  },
} satisfies ConformanceCase;
