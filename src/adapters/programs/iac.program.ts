// Plans with OpenTofu, Terraform or Pulumi, and saves the plan. Only a plan that it is handed is ever applied.

import { existsSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { pathMatcher } from "../../util/path-matcher.ts";
import { listed } from "../../util/text.ts";
import type { ProgramInput } from "../families/program.ts";
import type { IacProgramOptions } from "../tools/iac.ts";
import { listFiles, run } from "./lib/commands.ts";
import { inWorktree } from "./lib/files.ts";
import { main, ProgramFailure } from "./lib/main.ts";

const changesPending = 2;
/** Each tool ends a plan with advice on applying a file that the reader does not have. */
const adviceOnApplying = /\n─+\n+Saved the plan to:[^─]*$|\nUpdate plan written to .*\nRun `pulumi up .*\s*$/;

await main<IacProgramOptions>(async (input) => {
  const isPulumi = basename(String(input.command)).startsWith("pulumi");
  const marker = isPulumi ? /(^|\/)Pulumi\.ya?ml$/ : /\.(tf|tofu)(\.json)?$/;
  const cwd = inWorktree(input.options.directory ?? (await rootModule(input, marker)));
  return isPulumi ? pulumi(input, cwd) : terraform(input, cwd);
});

async function terraform(input: ProgramInput<IacProgramOptions>, cwd: string): Promise<string> {
  const { command, options, settings, folders } = input;
  const data = join(folders.tmp, "terraform");
  Object.assign(process.env, { TF_DATA_DIR: data }, options.stack && { TF_WORKSPACE: options.stack });
  const tool = (verb: string, args: string[], accept?: number[]): ReturnType<typeof run> =>
    run(String(command), [verb, "-input=false", "-no-color", ...args], { cwd, accept });

  await tool("init", []);
  if (options.apply) {
    if (!keepsState(join(data, "terraform.tfstate"), input)) refuseLocalState();
    return (await tool("apply", [options.planFile])).stdout.toString();
  }
  const args = ["-detailed-exitcode", `-out=${options.planFile}`, ...(settings.args ?? [])];
  const { code, stdout } = await tool("plan", args, [0, changesPending]);
  if (code !== changesPending) rmSync(options.planFile, { force: true });
  return stdout.toString().replace(adviceOnApplying, "");
}

async function pulumi({ command, options, settings }: ProgramInput<IacProgramOptions>, cwd: string): Promise<string> {
  if (options.apply) {
    // Either the environment or the project's own file may name the backend.
    const { stdout } = await run(String(command), ["whoami", "--json", "--non-interactive"], { cwd });
    if (JSON.parse(stdout.toString()).url.startsWith("file:")) refuseLocalState();
  }
  const args = [
    ...(options.apply ? ["up", "--yes", "--plan"] : ["preview", "--diff", "--save-plan"]),
    ...[options.planFile, "--non-interactive", "--color", "never"],
    ...(options.stack === undefined ? [] : ["--stack", options.stack]),
    ...(settings.args ?? []),
  ];
  return (await run(String(command), args, { cwd })).stdout.toString().replace(adviceOnApplying, "");
}

/** The topmost folder of configuration among the files that the task owns. */
async function rootModule({ task }: ProgramInput, marker: RegExp): Promise<string> {
  const owned = (await listFiles()).filter(pathMatcher(task?.files ?? []));
  const folders = [...new Set(owned.filter((path) => marker.test(path)).map((path) => dirname(path)))];
  const depth = (folder: string): number => (folder === "." ? 0 : folder.split("/").length);
  const topmost = folders.filter((folder) => depth(folder) === Math.min(...folders.map(depth)));
  if (topmost.length > 1)
    throw new ProgramFailure("work", `the task owns ${listed(topmost)}. Give each a task of its own`);
  if (topmost[0] !== undefined) return topmost[0];
  throw new ProgramFailure("work", "the task owns no configuration. Name its folder in the task's `files`");
}

/** `init` records the backend in this file, and writes none for the default one. */
function keepsState(record: string, { sandboxed, options }: ProgramInput<IacProgramOptions>): boolean {
  if (!existsSync(record)) return false;
  const { type = "local", config } = JSON.parse(readFileSync(record, "utf8")).backend ?? {};
  return type !== "local" || (!sandboxed && options.stack === undefined && isAbsolute(config?.path ?? ""));
}

function refuseLocalState(): never {
  throw new ProgramFailure(
    "work",
    "nothing was applied, since the state would be lost with the worktree. Use a remote backend",
  );
}
