import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { chatMessages } from "../drivers/common-events.ts";
import { plainPrompt } from "../drivers/prompt.ts";

export const kimi: Adapter = defineAdapter<{ legacy: boolean }>({
  name: "kimi",
  title: "Kimi Code",
  evidence: "docs",
  note: "Its default model is `kimi-k2.7-code`. For the older kimi-cli, which has the same command, set `options.legacy: true`.",
  command: "kimi",
  install: "curl -fsSL https://code.kimi.com/kimi-code/install.sh | bash",
  env: { KIMI_CODE_NO_AUTO_UPDATE: "1", KIMI_DISABLE_TELEMETRY: "1" },
  providers: [
    {
      name: "kimi",
      keys: ["KIMI_API_KEY", "KIMI_MODEL_API_KEY"],
      baseUrl: "https://api.moonshot.ai/v1",
      baseUrlVariable: "KIMI_BASE_URL",
      format: "openai",
      defaultModel: "kimi-k2.7-code",
    },
  ],
  options: () => z.strictObject({ legacy: z.boolean().default(false) }),
  promptInArgument: true,
  exitKinds: { 75: "infrastructure" },

  invoke(call) {
    const { endpoint, options } = call;
    return {
      args: [
        ...(options.legacy ? ["--print", "-w", call.folders.worktree] : []),
        ...["--output-format", "stream-json", ...(call.settings.args ?? []), "-p", plainPrompt(call)],
      ],
      env: {
        KIMI_MODEL_NAME: call.model ?? undefined,
        ...(options.legacy
          ? { KIMI_BASE_URL: endpoint?.url }
          : { KIMI_MODEL_BASE_URL: endpoint?.url, KIMI_MODEL_API_KEY: endpoint?.key }),
      },
    };
  },

  readLine: chatMessages,
});
