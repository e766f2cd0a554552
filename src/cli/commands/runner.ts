import { type CommandDefinition, example } from "../command.ts";

export const define: CommandDefinition = (program) => {
  program
    .command("runner")
    .description("Run agents and gates for a server that uses the same PostgreSQL database")
    .addHelpText("after", example("DIVISI_DATABASE_URL=postgres://divisi@db/divisi divisi runner"))
    // Imported here, so that `--help` does not load the server.
    .action(async () => (await import("../../server/service.ts")).joinAsRunner());
};
