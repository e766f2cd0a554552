import { initRepository } from "../../local/init.ts";
import { listed } from "../../util/text.ts";
import { type CommandDefinition, example } from "../command.ts";

export const define: CommandDefinition = (program) => {
  program
    .command("init")
    .description("Write this repository's .github/divisi.yml, showing the set-up and gates that Divisi detects")
    .addHelpText("after", example("divisi init"))
    .action(async () => {
      const { file, detected } = await initRepository(process.cwd());
      const commands = detected.gates.map(({ run }) => run);
      console.log(`Wrote ${file}.`);
      console.log(
        commands.length > 0
          ? `Detected gates: ${listed(commands)}.`
          : "No gates were detected: name yours in that file.",
      );
    });
};
