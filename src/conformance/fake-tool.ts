import { writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { shellWord } from "../util/text.ts";
import type { FakeTool, Scene } from "./case.ts";

type Failing = NonNullable<FakeTool["failures"]>["work"];

/** Writes the fake as a shell script, which starts many times faster than Node. */
export function writeFakeTool(path: string, tool: FakeTool, { phase, file, answer }: Scene, failing?: Failing): void {
  const opening = [
    "#!/bin/sh",
    `case "$*" in *--version | version) echo ${shellWord(tool.versionText ?? "1.2.3")}; exit ;; esac`,
    ...(phase === "task" ? (tool.requires ?? []) : []).map(
      (word) =>
        `case " $* " in *${shellWord(` ${word} `)}*) ;; *) echo ${shellWord(`missing ${word}`)} >&2; exit 2 ;; esac`,
    ),
  ];
  const working = [
    `printf %s ${shellWord(file.content)} > ${shellWord(file.path)}`,
    `{ ${promptReader(tool.prompt)}; } >> ${shellWord(file.path)}`,
    ...(tool.leaves ?? []).map((stray) => `mkdir -p ${shellWord(dirname(stray))}; echo stray > ${shellWord(stray)}`),
    `printf '%s\\n' ${shellWord(tool.prints?.(answer) ?? answer)}`,
  ];
  const failure = failing && [
    `printf '%s\\n' ${shellWord(failing.stdout ?? "")}`,
    `printf %s ${shellWord(failing.stderr ?? "")} >&2`,
    `exit ${failing.code}`,
  ];
  writeFileSync(path, [...opening, ...(failure ?? working), ""].join("\n"), { mode: 0o755 });
}

function promptReader(source: FakeTool["prompt"]): string {
  if (source === "stdin") return "cat";
  if (source === "last-argument") return 'for word; do :; done; printf %s "$word"';
  const [flag, show] = "after" in source ? [source.after, "printf %s"] : [source.fileAfter, "cat"];
  return `for word; do [ "$before" = ${shellWord(flag)} ] && ${show} "$word"; before=$word; done`;
}
