import type { ConformanceCase } from "../../../src/index.ts";
import { recorded, recordedTokens, replaying } from "../recorded.ts";

export default {
  tool: {
    prompt: "stdin",
    prints: replaying("qwen"),
    requires: ["--yolo"],
    leaves: [".qwen/settings.json"],
    failures: { auth: { stdout: recorded("qwen/auth.stdout"), code: 1 } },
  },
  tokens: recordedTokens,
} satisfies ConformanceCase;
