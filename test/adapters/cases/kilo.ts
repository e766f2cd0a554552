import type { ConformanceCase } from "../../../src/index.ts";
import { recorded, recordedTokens, replaying } from "../recorded.ts";

export default {
  tool: {
    prompt: "stdin",
    prints: replaying("kilo"),
    requires: ["--auto"],
    failures: { auth: { stdout: recorded("kilo/auth.stdout"), code: 1 } },
  },
  tokens: recordedTokens,
} satisfies ConformanceCase;
