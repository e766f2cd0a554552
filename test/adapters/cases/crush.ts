import type { ConformanceCase } from "../../../src/index.ts";

export default {
  tool: { prompt: "stdin", requires: ["run"], leaves: [".crush/crush.db"] },
} satisfies ConformanceCase;
