import { posix } from "node:path";
import type { Gate } from "../../../orchestrator/core/model/gate.ts";
import { makeProgram } from "../../detect/parsers/makefile.ts";
import { findScriptCall } from "../../detect/parsers/package-json.ts";
import { parseCommands, programAndArgs, type Shell } from "../../detect/parsers/shell.ts";
import type { Comparison } from "../comparison.ts";
import { followMake } from "./follow-make.ts";
import { followPackageScripts } from "./follow-package-scripts.ts";
import { followScriptFile } from "./follow-script-file.ts";
import type { Definition, Definitions, Walk } from "./walk.ts";

/** Follows each gate's command through package scripts, make targets and script files, as the parent has them. */
export async function changedDefinitions(
  comparison: Comparison,
  gates: Pick<Gate, "name" | "run">[],
): Promise<Definitions> {
  const found: Definitions = { altered: [], testScripts: [], commands: "", skippedTargets: [] };
  const seen = new Set<string>();
  for (const gate of gates) {
    const walk: Walk = {
      comparison,
      found,
      record(definition: Omit<Definition, "gate">): boolean {
        if (seen.has(definition.label)) return false;
        seen.add(definition.label);
        if (definition.before !== definition.after) found.altered.push({ ...definition, gate: gate.name });
        return true;
      },
      follow: (script, folder) => followCommands(walk, script, folder),
    };
    await walk.follow(gate.run, ".");
  }
  return found;
}

async function followCommands(walk: Walk, script: string, start: string): Promise<void> {
  // A `cd` ends with the shell that ran it.
  const folders = new Map<Shell, string>();
  const currentFolder = (shell: Shell | undefined): string =>
    shell ? (folders.get(shell) ?? currentFolder(shell.outer)) : start;
  for (const command of parseCommands(script)) {
    const folder = currentFolder(command.shell);
    walk.found.commands += `${command.words.join(" ")}\n`;
    const [program = "", ...args] = programAndArgs(command.words);
    const call = findScriptCall(command.words);
    if (call) await followPackageScripts(walk, call, posix.join(folder, call.folder));
    const inline = /^-/.test(args[0] ?? "") ? args.findIndex((word) => /^-[a-z]*c$/.test(word)) + 1 : 0;
    if (program === "cd") folders.set(command.shell, posix.join(folder, args[0] ?? ""));
    else if (makeProgram.test(program)) await followMake(walk, args, folder);
    else if (/^(?:ba)?sh$/.test(program) && inline > 0) await walk.follow(args[inline] ?? "", folder);
    else await followScriptFile(walk, command, folder);
  }
}
