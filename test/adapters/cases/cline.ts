import type { ConformanceCase } from "../../../src/index.ts";
import { recorded, recordedTokens, replaying } from "../recorded.ts";

export default {
  tool: {
    prompt: "stdin",
    prints: replaying("cline"),
    requires: ["--act"],
    failures: { auth: { stdout: recorded("cline/auth.stdout"), code: 1 } },
  },
  tokens: recordedTokens,
} satisfies ConformanceCase;
