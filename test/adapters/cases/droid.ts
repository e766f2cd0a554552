import type { ConformanceCase } from "../../../src/index.ts";
import { recordedTokens } from "../recorded.ts";

const usage = { input_tokens: 200, output_tokens: 40, cache_read_input_tokens: 60, cache_creation_input_tokens: 0 };

export default {
  tool: {
    prompt: "stdin",
    prints: (finalText) => JSON.stringify({ type: "completion", finalText, numTurns: 2, usage }),
    requires: ["exec", "--auto"],
  },
  tokens: recordedTokens,
} satisfies ConformanceCase;
