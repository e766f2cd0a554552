import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: {
    prompt: { fileAfter: "--instruction-file" },
    requires: ["--print"],
    prints: (answer) => JSON.stringify({ type: "result", subtype: "success", is_error: false, result: answer }),
  },
  settings: { baseUrl: "https://tenant.example.com" },
} satisfies ConformanceCase;
