import type { CommandDefinition } from "../command.ts";
import { agentsCommand } from "./agents.ts";
import { audit } from "./audit.ts";
import { demo } from "./demo.ts";
import { init } from "./init.ts";
import { plan, run } from "./run.ts";
import { runner, serve } from "./serve.ts";
import { setup } from "./setup.ts";

export const commands: CommandDefinition[] = [demo, setup, init, run, plan, agentsCommand, serve, runner, audit];
