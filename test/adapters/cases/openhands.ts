import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: {
    prompt: { fileAfter: "-f" },
    requires: ["--headless", "--override-with-envs"],
    prints: (message) =>
      `Agent is working\n${JSON.stringify({ source: "agent", action: { kind: "FinishAction", message } })}`,
  },
} satisfies ConformanceCase;
