import { type Adapter, defineAdapter } from "../definition.ts";
import { opencodeFamily } from "../families/opencode.ts";

export const opencode: Adapter = defineAdapter({
  ...opencodeFamily("OPENCODE"),
  name: "opencode",
  title: "OpenCode",
  evidence: "binary",
  evidenceVersion: "1.19.5",
  note: "No switch keeps a repository's `.opencode/plugins` from running. They run inside the sandbox.",
  command: "opencode",
  install: "npm i -g opencode-ai",
  login: { paths: [".local/share/opencode/auth.json"], reach: ["https://opencode.ai"] },
  strays: [".opencode/{.gitignore,package.json,package-lock.json,bun.lock,node_modules/**}"],
});
