import { type Adapter, defineAdapter } from "../definition.ts";
import { ownServer, toolLoop } from "../drivers/tool-loop.ts";

export const llamaCpp: Adapter = defineAdapter({
  ...toolLoop(ownServer("llama-cpp", "LLAMA_CPP")),
  name: "llama-cpp",
  title: "llama.cpp's server, with Divisi's tool loop",
  note: "Set `baseUrl`, and start `llama-server` with `--jinja` so that it can call tools.",
  auto: "last",
});
