import type { CommandDefinition } from "../command.ts";
import { agentsCommand } from "./agents.ts";
import { plan, run } from "./run.ts";

export const commands: CommandDefinition[] = [run, plan, agentsCommand];
