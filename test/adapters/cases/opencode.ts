import type { ConformanceCase } from "../../../src/index.ts";
import { recorded, recordedTokens, replaying } from "../recorded.ts";

export default {
  tool: {
    prompt: "stdin",
    prints: replaying("opencode"),
    leaves: [".opencode/.gitignore"],
    failures: { auth: { stdout: recorded("opencode/auth.stdout"), code: 1 } },
  },
  tokens: recordedTokens,
} satisfies ConformanceCase;
