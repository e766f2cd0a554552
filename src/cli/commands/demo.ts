import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { packageRoot } from "../../util/package.ts";
import { type CommandDefinition, example } from "../command.ts";

export const define: CommandDefinition = (program, exit) => {
  program
    .command("demo")
    .description("Take an issue to a pull request offline, with a stand-in for GitHub and a scripted agent")
    .option("--open", "keep running, and show the issue, the pull request and the dashboard in a browser")
    .addHelpText("after", example("divisi demo --open"))
    .action(async ({ open = false }: { open?: boolean }) => {
      // The demo is built from testkit/, which the product does not import.
      const { runDemo }: { runDemo(open: boolean): Promise<number> } = await import(
        pathToFileURL(join(packageRoot, "dist", "demo.js")).href
      );
      exit(await runDemo(open));
    });
};
