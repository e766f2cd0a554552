import { type CommandDefinition, example } from "../command.ts";
import type { SetupOptions } from "../setup/setup.ts";

export const setup: CommandDefinition = (program, exit) => {
  program
    .command("setup")
    .description("Register your own private GitHub App in a browser, and save its secrets to .env")
    .option("--org <org>", "the organisation that owns the repositories; without it, your own account")
    .option("--github-url <url>", "the address of GitHub Enterprise")
    .option("--proxy-service <url>", "the smee server to offer to a machine with no public address", "https://smee.io")
    .option("--port <port>", "the local port of the set-up pages; by default, any free one")
    .addHelpText(
      "after",
      example("divisi setup --org acme", "divisi setup --org acme --github-url https://github.example.com"),
    )
    .action(async (options: SetupOptions) => exit(await (await import("../setup/setup.ts")).setUp(options)));
};
