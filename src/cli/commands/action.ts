import { type CommandDefinition, example } from "../command.ts";

export const define: CommandDefinition = (program, exit) => {
  program
    .command("action")
    .description("Handle the event of one GitHub Actions job, and work until its runs are delivered")
    .addHelpText("after", example("GITHUB_TOKEN=… divisi action    # in a step on a self-hosted runner"))
    // Imported here, so that `--help` does not load the server.
    .action(async () => exit(await (await import("../../server/action.ts")).handleEvent()));
};
