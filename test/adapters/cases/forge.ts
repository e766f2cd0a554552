import type { ConformanceCase } from "../../../src/index.ts";
import { loggedIn } from "../logged-in.ts";

export default {
  tool: { prompt: "stdin", requires: ["-C"] },
  settings: { options: { provider: "anthropic" } },
  setUp: loggedIn(".forge"),
} satisfies ConformanceCase;
