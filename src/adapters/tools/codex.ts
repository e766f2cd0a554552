import { type Adapter, defineAdapter } from "../definition.ts";
import { codexFamily } from "../families/codex.ts";
import { openai } from "../providers.ts";

export const codex: Adapter = defineAdapter({
  ...codexFamily(".codex"),
  name: "codex",
  title: "Codex CLI",
  evidence: "binary",
  evidenceVersion: "0.177.3",
  note: "It reads and edits through its shell, so a role's `tools` limit it only when Divisi has no sandbox.",
  command: "codex",
  install: "npm i -g @openai/codex",
  providers: [{ ...openai, keys: ["CODEX_API_KEY", "OPENAI_API_KEY"] }],
  login: {
    paths: [".codex/auth.json"],
    reach: ["https://chatgpt.com", "https://auth.openai.com", "https://api.openai.com"],
  },
  models: openai.models,
});
