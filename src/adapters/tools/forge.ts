import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { needsLogin } from "../drivers/direct-access.ts";

export const forge: Adapter = defineAdapter<{ provider?: string }>({
  name: "forge",
  title: "ForgeCode",
  evidence: "docs",
  note: "Needs `login: true`, and its provider's host in `network.agent`. A model needs `options.provider`.",
  command: "forge",
  install: "curl -fsSL https://forgecode.dev/cli | sh",
  login: { paths: [".forge"], reach: [] },
  options: () => z.strictObject({ provider: z.string().optional() }),
  obstacle: needsLogin,
  choosesModel: ({ options }) => options?.provider !== undefined,

  invoke: (call) => ({
    args: ["-C", call.folders.worktree, ...(call.settings.args ?? [])],
    env: call.model ? { FORGE_SESSION__PROVIDER_ID: call.options.provider, FORGE_SESSION__MODEL_ID: call.model } : {},
    stdin: call.prompt,
  }),
});
