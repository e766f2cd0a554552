import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { direct } from "../drivers/direct-access.ts";
import { plainPrompt } from "../drivers/prompt.ts";
import { flag } from "../invocation.ts";
import { codex } from "./codex.ts";

export const openInterpreter: Adapter = defineAdapter<{ legacy: boolean }>({
  name: "open_interpreter",
  title: "Open Interpreter",
  evidence: "docs",
  note: "The fork of Codex, assumed to print Codex's events. For the Python program, which has the same command, set `options.legacy: true`.",
  command: "interpreter",
  install: "curl -fsSL https://www.openinterpreter.com/install | sh",
  auto: "last",
  providers: [direct.openai],
  options: () => z.strictObject({ legacy: z.boolean().default(false) }),

  invoke(call) {
    const own = call.settings.args ?? [];
    if (call.options.legacy) {
      // It reads one line only.
      const stdin = `${plainPrompt(call).replace(/[\r\n]+/g, " ")}\n`;
      return { args: ["-y", ...flag("--model", call.model), "--stdin", ...own], stdin };
    }
    const sandbox = call.sandboxed ? ["--yolo"] : ["--sandbox", "workspace-write"];
    return {
      args: ["exec", "--json", ...sandbox, "--ephemeral", ...flag("-m", call.model), ...own, "-"],
      stdin: call.prompt,
    };
  },

  readLine(line, report) {
    if (line.startsWith('{"type":')) codex.readLine?.(line, report);
    else report.say(`${line}\n`);
  },
});
