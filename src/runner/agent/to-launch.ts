import { statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Agent } from "../../adapters/agent.ts";
import { loginPaths } from "../../adapters/installation.ts";
import type { Call, Invocation } from "../../adapters/invocation.ts";
import type { Launch } from "../../sandbox/launch.ts";
import { programPath } from "../../util/package.ts";
import type { Assignment } from "./assignment.ts";
import { variables } from "./call.ts";
import type { Connection } from "./connection.ts";

interface Prepared {
  agent: Agent;
  assignment: Assignment;
  call: Call;
  invocation: Invocation;
  connection: Connection;
}

/** What the launcher is asked for: the process, and all that it may see and reach. */
export function toLaunch(prepared: Prepared): Omit<Launch, "signal"> {
  const { agent, assignment, call, invocation, connection } = prepared;
  const program = invocation.program === undefined ? null : programPath(invocation.program);
  const command = program === null ? (invocation.command ?? call.command) : process.execPath;
  if (command === null) throw new Error(`The adapter ${agent.adapter.name} names neither a command nor a program.`);

  const servers = Object.values(call.mcpServers).map((server) => server.command);
  const login = call.settings.login ? loginPaths(agent.adapter, agent.configured) : [];
  return {
    phase: "agent",
    repository: assignment.repository,
    place: assignment.worktree.place,
    command,
    // No argument can hold a NUL, and a prompt may quote one.
    args: [...(program === null ? [] : [program]), ...invocation.args].map((word) => word.replaceAll("\0", "")),
    env: environment(prepared),
    stdin: invocation.stdin,
    reach: [...connection.reach, ...(invocation.reach ?? [])].map((address) => new URL(address)),
    helpers: [...(call.command === null ? [] : [call.command]), ...servers, ...(invocation.helpers ?? [])],
    mounts: [
      ...[...namedFiles(call), ...(invocation.mounts ?? [])].map((source) => ({ source })),
      ...login.map(({ path, ...mount }) => ({ ...mount, target: join(call.folders.home, path) })),
    ],
    timeoutMs: assignment.timeoutMs,
    onOutput: assignment.onOutput,
  };
}

/** The files that the operator's own command lines name, such as the script in `node /opt/agent.js`. */
function namedFiles({ settings, mcpServers }: Call): string[] {
  const words = [settings, ...Object.values(mcpServers)].flatMap(({ args = [] }) => args);
  return words.filter((word) => isAbsolute(word) && isFile(word));
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function environment({ agent, assignment, call, invocation }: Prepared): Record<string, string> {
  const { adapter, configured } = agent;
  const { endpoint, settings, task } = call;
  const login = settings.login ? (adapter.login?.passEnv ?? []) : [];
  return variables({
    ...adapter.env,
    ...variables(configured.env, [...(adapter.passEnv ?? []), ...(settings.passEnv ?? []), ...login]),
    ...(endpoint?.key && { [endpoint.keyVariable]: endpoint.key }),
    ...variables(invocation.env ?? {}),
    DIVISI_RUN_ID: assignment.run,
    DIVISI_PHASE: task === null ? "plan" : "task",
    DIVISI_TASK_ID: task?.id,
    DIVISI_ATTEMPT: task?.number.toString(),
  });
}
