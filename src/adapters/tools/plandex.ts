import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { promptInFile } from "../families/prompt.ts";

const newThenTell = '"$0" new --full $1 >&2 && shift && exec "$0" tell "$@"';

export const plandex: Adapter = defineAdapter<{ pack?: string }>({
  name: "plandex",
  title: "Plandex",
  evidence: "docs",
  dormant: true,
  note: "Needs your own server as `baseUrl`, `login: true`, and its providers' keys in `passEnv`. It may need a terminal.",
  command: "plandex",
  versionArgs: null,
  env: { PLANDEX_SKIP_UPGRADE: "1" },
  login: { paths: [".plandex-home-v2"], reach: [] },
  options: () => z.strictObject({ pack: z.enum(["daily", "strong", "cheap", "oss"]).optional() }),
  choosesModel: false,
  strays: [".plandex-v2/**"],

  invoke: (call) =>
    promptInFile(call, "-f", {
      command: "/bin/sh",
      args: [
        ...["-c", newThenTell, String(call.command), call.options.pack ? `--${call.options.pack}` : ""],
        ...["--apply", "--auto-exec", "--skip-menu", "--skip-commit", ...(call.settings.args ?? [])],
      ],
      env: { PLANDEX_API_HOST: call.settings.baseUrl },
    }),

  readLine: (line, report) => report.say(`${stripVTControlCharacters(line)}\n`),
});
