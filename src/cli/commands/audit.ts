import type { VerifyOptions } from "../audit/verify.ts";
import { type CommandDefinition, example } from "../command.ts";

const logArgument = "a log's file, or a run's id";

export const audit: CommandDefinition = (program, exit) => {
  const group = program
    .command("audit")
    .description("Check and read audit logs")
    .addHelpText("after", example("divisi audit verify --public-key divisi.pem --commit HEAD"));

  group
    .command("verify")
    .description("Check a log's chain, seal and signature")
    .argument("[log]", `${logArgument}; by default, every log in the checkout`)
    .option("--commit <rev>", "also check that this commit has the gated tree")
    .option(
      "--public-key <file>",
      "trust this key, and demand a signature; may be repeated",
      (file, files: string[] = []) => [...files, file],
    )
    .option("--json", "print the result as JSON")
    .addHelpText("after", example("divisi audit verify --public-key divisi.pem --commit HEAD"))
    .action(async (log: string | undefined, options: VerifyOptions) =>
      exit(await (await import("../audit/verify.ts")).verify(log, options)),
    );

  for (const [name, argument, about, description, sample] of [
    [
      "replay",
      "<log>",
      logArgument,
      "Decide a run again from its recorded facts, and compare",
      ".divisi/audit/RUN.jsonl",
    ],
    ["show", "<log>", logArgument, "Print a run's timeline, with costs", ".divisi/audit/RUN.jsonl"],
    [
      "blame",
      "<path>",
      "a file or folder",
      "Print the run, task, agent and verdicts behind each change to a file",
      "src/limit.ts",
    ],
  ] as const) {
    group
      .command(name)
      .description(description)
      .argument(argument, about)
      .option("--json", "print the result as JSON")
      .addHelpText("after", example(`divisi audit ${name} ${sample}`))
      .action(async (subject: string, { json = false }: { json?: boolean }) =>
        exit(await (await import("../audit/read.ts"))[name](subject, json)),
      );
  }

  group
    .command("key")
    .description("Print the public key that verifies this installation's logs, as PEM")
    .option("--rotate", "sign with a new key from now on")
    .option("--all", "print the retired keys too")
    .addHelpText("after", example("divisi audit key > divisi.pem"))
    .action(async (options: { rotate?: boolean; all?: boolean }) =>
      exit(await (await import("../audit/read.ts")).key(options)),
    );
};
