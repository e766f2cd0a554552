import { type Adapter, defineAdapter } from "../definition.ts";
import { programEvents } from "../families/program.ts";
import { invokeTextTool } from "../families/text-edits.ts";
import { withDefaultModel } from "../providers.ts";

export const aichat: Adapter = defineAdapter({
  name: "aichat",
  title: "AIChat",
  evidence: "binary",
  evidenceVersion: "0.30.0",
  note: "It only answers in text, and Divisi makes the edits.",
  command: "aichat",
  install: "cargo install aichat",
  providers: [withDefaultModel.openai],
  withholds: ["edit", "shell"],

  invoke(call) {
    const { endpoint, model } = call;
    const client = { type: "openai-compatible", name: "divisi", api_base: endpoint?.url, api_key: endpoint?.key };
    const config = { clients: [{ ...client, models: [{ name: model }] }] };
    return {
      ...invokeTextTool(call, { args: ["--no-stream", "-m", `divisi:${model}`], format: "text" }),
      env: { AICHAT_CONFIG_DIR: `${call.folders.tmp}/aichat` },
      files: { tmp: { "aichat/config.yaml": JSON.stringify(config) } },
    };
  },
  readLine: programEvents,
});
