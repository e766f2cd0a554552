import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { invokeProgram, programEvents } from "../families/program.ts";

export interface AcpOptions {
  authMethod?: string;
  env: Record<string, string>;
}

export const acp: Adapter<AcpOptions> = defineAdapter({
  name: "acp",
  title: "Any command that speaks the Agent Client Protocol",
  evidence: "binary",
  note: "Tried with Qwen Code. Give it `command`, `args`, and its key in `passEnv`. A role's `tools` hold only where the agent asks for permission. It obeys a repository's hooks unless `args` switch them off.",
  command: [],
  versionArgs: null,
  options: () =>
    z.strictObject({ authMethod: z.string().optional(), env: z.record(z.string(), z.string()).default({}) }),
  mcp: true,
  invoke: (call) => ({ ...invokeProgram("acp", call, call.options), env: call.options.env }),
  readLine: programEvents,
});
