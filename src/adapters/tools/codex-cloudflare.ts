import { type Adapter, defineAdapter } from "../definition.ts";
import { invokeProgram, programEvents } from "../families/program.ts";
import { codex } from "./codex.ts";

export const codexCloudflare: Adapter = defineAdapter({
  name: "codex_cloudflare",
  title: "Codex in a Cloudflare sandbox",
  evidence: "docs",
  note: "Deploy Cloudflare's sandbox bridge with Codex in its image, and set `baseUrl`. The repository's files go there.",
  providers: [{ name: "bridge", keys: ["SANDBOX_API_KEY"], baseUrl: null }],
  models: codex.models,
  instructionFiles: codex.instructionFiles,
  takesEffort: true,
  invoke: (call) => invokeProgram("codex-cloudflare", call, null),
  readLine(line, report) {
    programEvents(line, report);
    codex.readLine?.(line, report);
  },
});
