import { type Adapter, defineAdapter } from "../definition.ts";
import { toolLoop } from "../families/tool-loop.ts";
import { withDefaultModel } from "../providers.ts";

export const openai: Adapter = defineAdapter({
  ...toolLoop(withDefaultModel.openai),
  name: "openai",
  title: "OpenAI's API, with Divisi's tool loop",
});
