import type { ConformanceCase } from "../../../src/index.ts";
import { recorded, recordedTokens, replaying } from "../recorded.ts";

export default {
  tool: {
    prompt: "stdin",
    prints: replaying("pi"),
    requires: ["-p"],
    failures: {
      auth: { stdout: recorded("pi/auth.stdout"), code: 0 },
      quota: { stdout: recorded("pi/rate-limit.stdout"), code: 0 },
      infrastructure: { stdout: recorded("pi/server-error.stdout"), code: 0 },
    },
  },
  tokens: recordedTokens,
} satisfies ConformanceCase;
