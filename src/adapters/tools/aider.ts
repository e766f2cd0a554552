import { type Adapter, defineAdapter } from "../definition.ts";
import { aiderFamily } from "../families/aider.ts";
import { direct } from "../families/direct-access.ts";
import { flag } from "../invocation.ts";
import { withDefaultModel } from "../providers.ts";

export const aider: Adapter = defineAdapter({
  ...aiderFamily(({ endpoint, model }) => ({
    args: [
      ...["--model", `${endpoint?.provider === "google" ? "gemini" : endpoint?.provider}/${model}`],
      // It would have a Claude model that is newer than itself write out every file in full.
      ...flag("--edit-format", model?.startsWith("claude") ? "diff" : null),
      ...flag("--openai-api-base", endpoint?.format === "openai" ? endpoint.url : null),
    ],
    env: endpoint?.format === "anthropic" ? { ANTHROPIC_API_BASE: endpoint.url } : {},
  })),
  name: "aider",
  title: "Aider",
  note: "It obeys a repository's `.aider.conf.yml`, which can run commands inside the sandbox. It drops the effort for a model that it thinks has none, and turns CRLF into LF in a file that it edits. It applies no edit of a reply that names a file outside its chat, so its model is told to send them again. If the model does not, the attempt fails.",
  providers: [withDefaultModel.anthropic, withDefaultModel.openai, direct.google],
});
