import { type CommandDefinition, example } from "../command.ts";

export const init: CommandDefinition = (program) => {
  program
    .command("init")
    .description("Write this repository's .github/divisi.yml, showing the set-up and gates that Divisi detects")
    .addHelpText("after", example("divisi init"))
    .action(async () => {
      const { writeSettings } = await import("../local/init.ts");
      await writeSettings(process.cwd());
    });
};
