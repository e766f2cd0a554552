import { type Adapter, allTools, defineAdapter } from "../definition.ts";
import { chatMessages } from "../families/common-events.ts";
import { deniedToolNames, flag, mcpServerList } from "../invocation.ts";

// Versions differ in their names for reading and editing.
const tools = {
  read: ["read", "read_file"],
  search: ["grep"],
  edit: ["write_file", "edit", "search_replace"],
  shell: ["bash"],
};

const defaultModel = "mistral-vibe-cli-latest";

export const mistral: Adapter = defineAdapter({
  name: "mistral",
  title: "Mistral Vibe",
  evidence: "binary",
  evidenceVersion: "3.0.2",
  command: "vibe",
  install: "curl -LsSf https://mistral.ai/vibe/install.sh | bash",
  env: { VIBE_ENABLE_TELEMETRY: "false", VIBE_ENABLE_UPDATE_CHECKS: "false" },
  providers: [
    {
      name: "mistral",
      keys: ["MISTRAL_API_KEY"],
      baseUrl: "https://api.mistral.ai/v1",
      format: "openai",
      defaultModel,
    },
  ],
  models: { opus: defaultModel, sonnet: defaultModel, haiku: "devstral-small-latest" },
  mcp: true,
  withholds: allTools,
  takesEffort: true,

  invoke: (call) => ({
    args: [
      // Without `--trust` it leaves the repository's hooks, tools and servers alone, and its AGENTS.md too.
      ...["--auto-approve", "--workdir", call.folders.worktree, "--output", "streaming"],
      ...flag("--max-price", call.budgetUsd),
      // Last, since it would take the next word as the prompt.
      ...[...flag("--max-turns", call.turns), ...(call.settings.args ?? []), "-p"],
    ],
    env: {
      ...modelVariables(call.model),
      VIBE_PROVIDERS: JSON.stringify([
        {
          name: "mistral",
          backend: "mistral",
          api_base: call.endpoint?.url,
          api_key_env_var: call.endpoint?.keyVariable,
        },
      ]),
      VIBE_MCP_SERVERS: JSON.stringify(mcpServerList(call, { transport: "stdio" })),
      VIBE_DISABLED_TOOLS: JSON.stringify(deniedToolNames(call.tools, tools)),
    },
    stdin: call.prompt,
  }),

  readLine: chatMessages,
});

/** It refuses a model that is not in its list. An entry for its default would lose the price that `--max-price` needs. */
function modelVariables(model: string | null): Record<string, string> {
  if (model === null || model === defaultModel) return {};
  return {
    VIBE_MODELS: JSON.stringify([{ name: model, alias: model, provider: "mistral" }]),
    VIBE_ACTIVE_MODEL: model,
  };
}
