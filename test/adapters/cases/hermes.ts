import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: { prompt: { after: "-z" }, requires: ["--usage-file"] },
} satisfies ConformanceCase;
