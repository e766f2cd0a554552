import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { messageOf, UserError } from "../util/errors.ts";
import { commands } from "./commands/index.ts";
import { printJson } from "./terminal.ts";

/** Runs a command line and gives its exit status. */
export async function main(args: string[]): Promise<number> {
  // Work goes on, and agents are stopped in good order, when the reader of its progress has gone.
  process.stderr.on("error", () => {});
  // As in `divisi logs | head`, a reader may want only the start of a result.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
  let status = 0;
  const program = new Command("divisi")
    .description("Turns an issue into one gated pull request, with coding agents working side by side.")
    .version(manifest.version)
    .showHelpAfterError("Add --help to see the usage.")
    .exitOverride();
  for (const define of commands) {
    define(program, (exitStatus) => {
      status = exitStatus;
    });
  }

  try {
    await program.parseAsync(args, { from: "user" });
    return status;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    if (args.includes("--json")) printJson({ error: messageOf(error) });
    if (error instanceof CommanderError) return 2;
    // What the system refused, such as a file, is no bug of Divisi's, so a stack would not help.
    const speaksForItself = error instanceof UserError || (error instanceof Error && "syscall" in error);
    console.error(speaksForItself ? error.message : error);
    return error instanceof UserError ? 2 : 1;
  }
}
