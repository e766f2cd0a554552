import { type CommandDefinition, example } from "../command.ts";

export const define: CommandDefinition = (program) => {
  program
    .command("serve")
    .description("Run the GitHub App, with its settings from the environment and .env")
    .option("--no-runner", "leave agents and gates to `divisi runner` on other machines")
    .addHelpText("after", example("PORT=3000 divisi serve"))
    // Imported here, so that `--help` does not load the server.
    .action(async ({ runner }: { runner: boolean }) => (await import("../../server/service.ts")).serve(runner));
};
