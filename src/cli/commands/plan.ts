import { type CommandDefinition, example } from "../command.ts";
import { type AgentOptions, requireGoal, startLocalRun, withAgentOptions } from "./run.ts";

export const define: CommandDefinition = (program, exit) => {
  withAgentOptions(program.command("plan"))
    .description("Print the plan for a goal, as YAML that `divisi run --plan` reads")
    .argument("<goal>", "what to do")
    .addHelpText("after", example('divisi plan "Add a --verbose flag" > plan.yml'))
    .action(async (goal: string, { json = false, ...options }: AgentOptions) => {
      requireGoal(goal, "Give a goal.");
      exit(await startLocalRun({ command: "plan", goal, ...options }, json));
    });
};
