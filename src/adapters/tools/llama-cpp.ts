import { type Adapter, defineAdapter } from "../definition.ts";
import { selfHostedProvider, toolLoop } from "../families/tool-loop.ts";

export const llamaCpp: Adapter = defineAdapter({
  ...toolLoop(selfHostedProvider("llama-cpp", "LLAMA_CPP")),
  name: "llama-cpp",
  title: "llama.cpp's server, with Divisi's tool loop",
  evidence: "binary",
  evidenceVersion: "(build 9222)",
  note: "Set `baseUrl`. To call tools, `llama-server` needs `--jinja`, which is that build's default. It has been run with a tiny model that the test builds.",
  auto: "last",
});
