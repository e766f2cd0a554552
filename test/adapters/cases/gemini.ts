import type { ConformanceCase } from "../../../src/index.ts";
import { recorded, recordedTokens, replaying } from "../recorded.ts";

export default {
  tool: {
    prompt: "stdin",
    prints: replaying("gemini"),
    requires: ["yolo", "--skip-trust"],
    failures: {
      auth: { stdout: recorded("gemini/auth.stdout"), code: 145 },
      quota: { stdout: recorded("gemini/rate-limit-noretry.stdout"), code: 173 },
      infrastructure: { stdout: recorded("gemini/server-error-noretry.stdout"), code: 244 },
      work: { stdout: recorded("gemini/max-turns.stdout"), code: 53 },
    },
  },
  tokens: recordedTokens,
} satisfies ConformanceCase;
