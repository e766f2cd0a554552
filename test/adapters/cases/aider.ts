import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: {
    prompt: { fileAfter: "--message-file" },
    requires: ["--yes-always", "--no-auto-commits", "--no-gitignore"],
    leaves: [".aider.tags.cache.v4/cache.db", ".aider.input.history"],
    prints: (answer) => `${answer}\nTokens: 1.2k sent, 20 received. Cost: $0.01 message, $0.01 session.`,
  },
  tokens: { input: 1200, cachedInput: 0, output: 20 },
} satisfies ConformanceCase;
