import type { CommandDefinition } from "../command.ts";
import { agentsCommand } from "./agents.ts";
import { init } from "./init.ts";
import { plan, run } from "./run.ts";

export const commands: CommandDefinition[] = [init, run, plan, agentsCommand];
