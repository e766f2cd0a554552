import type { TypedCommand } from "../orders/order.ts";
import { approve } from "./approve.ts";
import { cancel } from "./cancel.ts";
import { drop } from "./drop.ts";
import { fix } from "./fix.ts";
import { help } from "./help.ts";
import { plan } from "./plan.ts";
import { retry } from "./retry.ts";
import { run } from "./run.ts";
import { status } from "./status.ts";

export const commands: TypedCommand[] = [run, plan, approve, cancel, status, retry, drop, fix, help(() => commands)];
