import { type CommandDefinition, example } from "../command.ts";

export const serve: CommandDefinition = (program) => {
  program
    .command("serve")
    .description("Run the GitHub App, with its settings from the environment and .env")
    .option("--no-runner", "leave agents and gates to `divisi runner` on other machines")
    .addHelpText("after", example("PORT=3000 divisi serve"))
    .action(async ({ runner }: { runner: boolean }) => (await import("../../server/service.ts")).serve(runner));
};

export const runner: CommandDefinition = (program) => {
  program
    .command("runner")
    .description("Run agents and gates for a server that uses the same PostgreSQL database")
    .addHelpText("after", example("DIVISI_DATABASE_URL=postgres://divisi@db/divisi divisi runner"))
    .action(async () => (await import("../../server/service.ts")).joinAsRunner());
};
