import { type Adapter, defineAdapter } from "../definition.ts";
import { aiderFamily, invokeAider } from "../drivers/aider-family.ts";
import { direct } from "../drivers/direct-access.ts";
import { flag } from "../invocation.ts";
import { withDefaultModel } from "../providers.ts";

export const aider: Adapter = defineAdapter({
  ...aiderFamily,
  name: "aider",
  title: "Aider",
  note: "It obeys a repository's `.aider.conf.yml` and `.env`, and runs no shell commands. Its token counts are rounded.",
  providers: [direct.anthropic, withDefaultModel.openai, { ...direct.google, name: "gemini" }],

  invoke: (call) =>
    invokeAider(call, {
      args: [
        ...["--model", `${call.endpoint?.provider}/${call.model}`],
        ...flag("--openai-api-base", call.endpoint?.format && call.endpoint.url),
      ],
    }),
});
