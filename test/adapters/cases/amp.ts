import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: {
    prompt: "stdin",
    requires: ["-x", "--stream-json", "--settings-file"],
    prints: (answer) =>
      JSON.stringify({
        type: "result",
        subtype: "success",
        is_error: false,
        result: answer,
        usage: { input_tokens: 100, output_tokens: 20, cache_read_input_tokens: 30 },
      }),
  },
  tokens: { input: 100, cachedInput: 30, output: 20 },
} satisfies ConformanceCase;
