import type { ConformanceCase } from "../../../src/index.ts";
import { recorded } from "../recorded.ts";

export default {
  tool: {
    prompt: "stdin",
    requires: ["-p", "--auto"],
    failures: { auth: { stderr: recorded("continue/auth.stderr"), code: 1 } },
  },
} satisfies ConformanceCase;
