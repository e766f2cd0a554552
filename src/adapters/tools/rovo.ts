import { type Adapter, defineAdapter } from "../definition.ts";
import { needsLogin } from "../drivers/direct-access.ts";
import { plainPrompt } from "../drivers/prompt.ts";

export const rovo: Adapter = defineAdapter({
  name: "rovo",
  title: "Rovo Dev",
  evidence: "docs",
  note: "Needs `login: true`, after `acli rovodev auth login`. The agent can then read every login in `~/.config/acli`.",
  command: "acli",
  login: { paths: [".rovodev", ".config/acli"], reach: ["https://api.atlassian.com"] },
  obstacle: needsLogin,
  choosesModel: false,
  promptInArgument: true,

  invoke: (call) => ({ args: ["rovodev", "run", "--yolo", ...(call.settings.args ?? []), plainPrompt(call)] }),
});
