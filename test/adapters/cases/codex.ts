import type { ConformanceCase } from "../../../src/index.ts";
import { recorded, recordedTokens, replaying } from "../recorded.ts";

export default {
  tool: {
    prompt: "stdin",
    prints: replaying("codex"),
    requires: ["exec", "--json"],
    failures: {
      auth: { stdout: recorded("codex/auth.stdout"), code: 1 },
      quota: { stdout: recorded("codex/rate-limit.stdout"), code: 1 },
      infrastructure: { stdout: recorded("codex/server-error-noretry.stdout"), code: 1 },
    },
  },
  tokens: recordedTokens,
} satisfies ConformanceCase;
