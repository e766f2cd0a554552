import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { packageRoot } from "../../src/util/package.ts";
import { scratch } from "./scratch.ts";

export const divisi: string = join(packageRoot, "dist/divisi.js");

export const timeoutMs: number = 10 * 60_000;

export interface Task {
  id: string;
  files: string[];
  needs: string[];
}

export function task(id: string, needs: string[] = []): Task {
  return { id, files: [`${id}.txt`], needs };
}

export interface Installation {
  /** What the agent plans when it is asked to. */
  tasks: Task[];
  /** Shell that the agent runs first. */
  agentPrelude?: string;
  /** Laid over server.yml. */
  server?: object;
}

/** The environment of a new DIVISI_HOME, whose one agent is `sh`. It writes the file that its task owns. */
export function install({ tasks, agentPrelude = ":", server }: Installation): NodeJS.ProcessEnv {
  const script = `${agentPrelude}
    if [ "$DIVISI_PHASE" = plan ]; then echo "$0"; else echo "$DIVISI_TASK_ID" >"$DIVISI_TASK_ID.txt"; fi`;
  const settings = {
    sandbox: "none",
    maxAgents: 8,
    maxGates: 4,
    github: { writeIntervalMs: 0, writesPerHour: 0 },
    agents: { instant: { adapter: "generic", command: "sh", args: ["-c", script, JSON.stringify({ tasks })] } },
    defaults: { agent: "instant" },
    ...server,
  };
  return { PATH: process.env.PATH, HOME: scratch(), DIVISI_HOME: scratch({ "server.yml": JSON.stringify(settings) }) };
}

/** What the command printed. It throws unless the command succeeds. */
export function execute(
  command: string,
  args: string[],
  options: { cwd?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<{ stdout: string; stderr: string }> {
  const env = { PATH: process.env.PATH };
  return promisify(execFile)(command, args, { env, timeout: timeoutMs, maxBuffer: 2 ** 26, ...options });
}

export async function git(cwd: string, ...args: string[]): Promise<string> {
  const settings = ["user.name=Maintainer", "user.email=maintainer@example.com", "gc.auto=0"];
  return (await execute("git", [...settings.flatMap((setting) => ["-c", setting]), ...args], { cwd })).stdout;
}
