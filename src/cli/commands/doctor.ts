import { type CommandDefinition, example } from "../command.ts";

export const doctor: CommandDefinition = (program, exit) => {
  program
    .command("doctor")
    .description("Check this machine, the settings, the App and the agents. It spends nothing")
    .option("--json", "print the result as JSON")
    .addHelpText("after", example("divisi doctor"))
    .action(async ({ json = false }: { json?: boolean }) =>
      exit(await (await import("../doctor/doctor.ts")).doctor(json)),
    );
};
