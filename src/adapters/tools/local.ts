import { type Adapter, defineAdapter } from "../definition.ts";
import { selfHostedProvider, toolLoop } from "../families/tool-loop.ts";

export const local: Adapter = defineAdapter({
  ...toolLoop(selfHostedProvider("local", "LOCAL_MODEL")),
  name: "local",
  title: "Any OpenAI-compatible server, with Divisi's tool loop",
  evidence: "binary",
  evidenceVersion: "(llama.cpp 9222)",
  note: "Set `baseUrl` and `model`. A run then needs no outside network.",
  auto: "last",
});
