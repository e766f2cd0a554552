import { type Adapter, defineAdapter } from "../definition.ts";
import { opencodeFamily } from "../families/opencode.ts";

const family = opencodeFamily("KILO");

export const kilo: Adapter = defineAdapter({
  ...family,
  name: "kilo",
  title: "Kilo CLI",
  evidence: "binary",
  evidenceVersion: "7.7.7",
  note: "Like OpenCode, it may run a repository's plugins, inside the sandbox.",
  command: "kilo",
  install: "npm i -g @kilocode/cli",
  env: { ...family.env, KILO_TELEMETRY_LEVEL: "off" },
  login: { paths: [".local/share/kilo/auth.json"], reach: ["https://api.kilo.ai"] },
  strays: [".{kilo,kilocode}/{.gitignore,package.json,package-lock.json,bun.lock,node_modules/**}"],
});
