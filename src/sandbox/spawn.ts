import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";

const commandFaults = ["ENOENT", "EACCES", "ENOTDIR", "ENOEXEC", "ELOOP", "E2BIG", "ERR_INVALID_ARG_VALUE"];

/** In a session of its own, away from the operator's terminal. Null when the command or its arguments are at fault. */
export async function spawnAlone(command: string, args: string[], options: SpawnOptions): Promise<ChildProcess | null> {
  try {
    const child = spawn(command, args, { ...options, detached: true });
    await once(child, "spawn");
    return child;
  } catch (error) {
    if (commandFaults.includes((error as NodeJS.ErrnoException).code ?? "")) return null;
    throw error;
  }
}
