import type { ConformanceCase } from "../../../src/index.ts";
import { recorded, recordedTokens, replaying } from "../recorded.ts";

export default {
  tool: {
    prompt: "stdin",
    prints: replaying("claude"),
    requires: ["-p", "--verbose"],
    leaves: ["src/hello.txt.tmp.41.9fe2"],
    failures: {
      auth: { stdout: recorded("claude/auth-noretry.stdout"), code: 1 },
      quota: { stdout: recorded("claude/rate-limit.stdout"), code: 1 },
      infrastructure: { stdout: recorded("claude/server-error-noretry.stdout"), code: 1 },
      work: { stdout: recorded("claude/max-turns.stdout"), code: 1 },
    },
  },
  tokens: recordedTokens,
} satisfies ConformanceCase;
