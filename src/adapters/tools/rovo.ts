import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { plainPrompt } from "../families/prompt.ts";

export const rovo: Adapter = defineAdapter<{ site?: string }>({
  name: "rovo",
  title: "Rovo Dev",
  evidence: "docs",
  note: "Needs `login: true`, after `acli rovodev auth login`. The agent can then read every login in `~/.config/acli`. Set `options.site` to the address of the site that is billed.",
  command: "acli",
  // Nothing of `.rovodev`, whose files hold the operator's own instructions and servers.
  login: { paths: [".config/acli"], reach: ["https://api.atlassian.com"] },
  options: () => z.strictObject({ site: z.url().optional() }),
  choosesModel: false,
  promptInArgument: true,
  instructionFiles: ["AGENTS.md"],

  invoke: (call) => ({
    args: ["rovodev", "run", "--yolo", ...(call.settings.args ?? []), plainPrompt(call)],
    files: call.options.site
      ? { home: { ".rovodev/config.yml": JSON.stringify({ atlassianBillingSite: { siteUrl: call.options.site } }) } }
      : undefined,
  }),
});
