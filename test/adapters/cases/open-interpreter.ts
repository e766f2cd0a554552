import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: {
    prompt: "stdin",
    requires: ["exec", "--json"],
    prints: (answer) => JSON.stringify({ type: "item.completed", item: { type: "agent_message", text: answer } }),
  },
  handsOn: [".openinterpreter/config.toml", 'model_reasoning_effort = "low"', "[mcp_servers.conformance]\ncommand = "],
} satisfies ConformanceCase;

export const legacy = {
  tool: { versionText: "Open Interpreter 0.4.3 Developer Preview", prompt: "stdin", requires: ["-y", "--stdin"] },
} satisfies ConformanceCase;
