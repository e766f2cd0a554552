import { InvalidArgumentError } from "commander";
import { type CommandDefinition, example } from "../command.ts";

export const status: CommandDefinition = (program) => {
  program
    .command("status")
    .description("List the newest runs, or show one run's tasks")
    .argument("[run]", "a run's id")
    .option("--limit <count>", "how many runs to list", parseCount, 20)
    .option("--json", "print it as JSON")
    .addHelpText("after", example("divisi status --json"))
    .action(async (run: string | undefined, options: { json?: boolean; limit: number }) =>
      (await import("../watch/status.ts")).status(run, options),
    );
};

export const live: CommandDefinition = (program) => {
  program
    .command("live")
    .description("Watch runs in the terminal; plain lines when piped")
    .argument("[run]", "watch only this run, until it ends")
    .addHelpText("after", example("divisi live"))
    .action(async (run: string | undefined) => (await import("../watch/live.ts")).live(run));
};

export const logs: CommandDefinition = (program) => {
  program
    .command("logs")
    .description("Print a run's events, and what its agents and gates printed")
    .argument("[run]", "a run's id; by default, the newest")
    .option("-f, --follow", "keep printing until the run ends")
    .option("--json", "print it as one JSON array")
    .addHelpText("after", example("divisi logs --follow"))
    .action(async (run: string | undefined, options: { follow?: boolean; json?: boolean }) =>
      (await import("../watch/logs.ts")).logs(run, options),
    );
};

function parseCount(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 to 999999.");
  return Number(text);
}
