import type { CommandDefinition } from "../command.ts";
import { agentsCommand } from "./agents.ts";

export const commands: CommandDefinition[] = [agentsCommand];
