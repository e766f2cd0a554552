import { type Adapter, defineAdapter } from "../definition.ts";
import { selfHostedProvider, toolLoop } from "../families/tool-loop.ts";

export const tabby: Adapter = defineAdapter({
  ...toolLoop(selfHostedProvider("tabby", "TABBY")),
  name: "tabby",
  title: "Tabby's server, with Divisi's tool loop",
  note: "Set `baseUrl`. Its chat model must be able to call tools.",
  auto: "last",
});
