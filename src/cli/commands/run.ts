import { type Command, InvalidArgumentError, Option } from "commander";
import { parseBudget, parseModel } from "../../config/run-options.ts";
import { UserError } from "../../util/errors.ts";
import { type CommandDefinition, example } from "../command.ts";

interface RunOptions {
  plan?: string;
  agent?: string;
  model?: string;
  budget?: number;
  resume?: string;
  json?: boolean;
}

export const run: CommandDefinition = (program, exit) => {
  withAgentOptions(program.command("run"))
    .description("Carry out a goal on this repository's HEAD, and leave the work on a new branch")
    .argument("[goal]", "what to do")
    .option("--plan <file>", "carry out this plan instead of asking for one")
    .addOption(
      new Option("--resume <run>", "go on with an interrupted run").conflicts(["plan", "agent", "model", "budget"]),
    )
    .addHelpText("after", example('divisi run "Add a --verbose flag" --agent claude --budget 5'))
    .action(async (goal: string | undefined, { resume, json = false, ...options }: RunOptions) => {
      if (resume !== undefined && goal !== undefined) {
        throw new UserError({ cause: "A resumed run keeps its own goal.", remedy: "Leave out the goal, or --resume." });
      }
      if (resume === undefined && options.plan === undefined)
        requireGoal(goal, "Give a goal, or a plan with --plan FILE.");
      const { resumeLocalRun, startLocalRun } = await import("../local/run.ts");
      exit(
        await (resume === undefined
          ? startLocalRun({ command: "run", goal, ...options }, json)
          : resumeLocalRun(resume, json)),
      );
    });
};

export const plan: CommandDefinition = (program, exit) => {
  withAgentOptions(program.command("plan"))
    .description("Print the plan for a goal, as YAML that `divisi run --plan` reads")
    .argument("<goal>", "what to do")
    .addHelpText("after", example('divisi plan "Add a --verbose flag" > plan.yml'))
    .action(async (goal: string, { json = false, ...options }: RunOptions) => {
      requireGoal(goal, "Give a goal.");
      const { startLocalRun } = await import("../local/run.ts");
      exit(await startLocalRun({ command: "plan", goal, ...options }, json));
    });
};

function withAgentOptions(command: Command): Command {
  const agent = checkedBy((text) => text.trim() || null, "Give a name, or leave the option out.");
  const model = checkedBy(parseModel, "Give a model's name, with no `-` in front.");
  const budget = checkedBy(parseBudget, "Give an amount of US dollars above 0, such as 5 or 2.50.");
  return command
    .option("--agent <name>", "use this agent for everything", agent)
    .option("--model <name>", "use this model", model)
    .option("--budget <usd>", "stop spending at this many US dollars", budget)
    .option("--json", "print the result as JSON");
}

function requireGoal(goal: string | undefined, remedy: string): void {
  if (!goal?.trim()) throw new UserError({ cause: "There is nothing to do.", remedy });
}

/** Has commander refuse a value that `parse` makes nothing of. */
function checkedBy<Value>(parse: (text: string) => Value | null, remedy: string): (text: string) => Value {
  return (text) => {
    const value = parse(text);
    if (value === null) throw new InvalidArgumentError(remedy);
    return value;
  };
}
