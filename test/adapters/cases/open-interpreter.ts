import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: {
    prompt: "stdin",
    requires: ["exec", "--json"],
    prints: (answer) => JSON.stringify({ type: "item.completed", item: { type: "agent_message", text: answer } }),
  },
} satisfies ConformanceCase;
