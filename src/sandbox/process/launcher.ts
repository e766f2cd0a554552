import { homedir } from "node:os";
import type { Folders } from "../../adapters/invocation.ts";
import type { OperatorSettings } from "../../config/settings.ts";
import { isWithin, realPathOrNull } from "../../util/host-files.ts";
import { programsFolder } from "../../util/package.ts";
import type { Secrets } from "../../util/secrets.ts";
import { chooseSandbox } from "../choose.ts";
import { createRegistries } from "../network/registries.ts";
import { isLoopback, rulesOf, type Target } from "../network/rules.ts";
import { openInput } from "./input.ts";
import type { Exit, Launch, Launcher } from "./launch.ts";
import { newMark } from "./leftovers.ts";
import { collectOutput } from "./output.ts";
import { furnishHome, gitConfig } from "./private-home.ts";
import { markVariable } from "./process-table.ts";
import { supervise } from "./supervise.ts";
import { findToolchains } from "./toolchains.ts";

export interface LauncherOptions {
  settings: OperatorSettings;
  secrets: Secrets;
  /** This process's owner id, by which `endProcessesOf` finds what it leaves if it dies. */
  owner: string;
  /** With it, `sandbox: auto` warns and goes on when bubblewrap does not work. Without it, that is an error. */
  warn?: (message: string) => void;
  /** Host paths that no sandbox may see, besides DIVISI_HOME and the operator's home. */
  hidden?: string[];
  /** The time between SIGTERM and SIGKILL. */
  graceMs?: number;
}

const mostBlockedHosts = 20;

export async function createLauncher(options: LauncherOptions): Promise<Launcher> {
  const { settings, secrets, owner, graceMs = 5000 } = options;
  const operatorHome = settings.env.HOME ?? homedir();
  const hidden = [settings.home, operatorHome, settings.signing?.sshKey ?? [], options.hidden ?? []].flat();
  const toolchains = findToolchains(settings.env, operatorHome, [
    ...hidden,
    ...hidden.flatMap((path) => realPathOrNull(path) ?? []),
  ]);
  const sandbox = await chooseSandbox(settings, { locate: toolchains.locate, hidden, warn: options.warn });
  const registries = createRegistries(settings.env, operatorHome, toolchains);

  async function launch(launch: Launch): Promise<Exit> {
    const { phase, place, reach = [] } = launch;
    if (launch.signal.aborted) return { ending: "stopped", code: null, durationMs: 0, output: "", blockedHosts: [] };
    const startedAt = performance.now();
    const grants = settings.grants(launch.repository);
    const granted = pick(settings.env, grants.env[phase]);
    const { urls, env: registryVariables, homeFiles, certificates } = await registries.settings();
    furnishHome(place.home, { ".gitconfig": gitConfig, ...toolchains.homeFiles, ...homeFiles });

    const inside = sandbox.inside(place);
    // Following a link that a process left in its own folders would show it whatever the link leads to.
    const own = [place, inside].flatMap(foldersOf);
    const [program, ...helpers] = [launch.command, ...(launch.helpers ?? [])].map((command) =>
      own.some((folder) => isWithin(command, folder)) ? null : toolchains.locate(command),
    );
    const mark = newMark(owner);
    const blocked = new Set<string>();
    const output = collectOutput(secrets, launch);

    using input = openInput(launch.stdin);
    await using running = await sandbox.start({
      mark,
      place,
      command: launch.env?.PATH ? launch.command : (program?.path ?? launch.command),
      args: launch.args,
      stdin: input.stdio,
      env: {
        LANG: process.platform === "linux" ? "C.UTF-8" : "en_US.UTF-8",
        CI: "true",
        HOME: inside.home,
        TMPDIR: inside.tmp,
        // Node's own fetch ignores the proxy without it.
        ...(reach.some(({ hostname }) => !isLoopback(hostname)) && { NODE_USE_ENV_PROXY: "1" }),
        ...toolchains.env,
        ...registryVariables,
        ...granted,
        ...launch.env,
        [markVariable]: mark,
      },
      shown: [
        ...toolchains.shown,
        ...certificates,
        ...grants.mounts,
        ...[program, ...helpers].flatMap((found) => found?.shown ?? []),
        programsFolder,
      ],
      mounts: [...place.readOnly.map((source) => ({ source })), ...(launch.mounts ?? [])],
      network: rulesOf(
        grants.network[phase],
        { urls, lookFurther: registries.defaultsAt, onAllowed: registries.noteReached },
        reach,
      ),
      onBlocked: (target) => blocked.size < mostBlockedHosts && blocked.add(entryFor(target, secrets)),
    });
    const { ending, code } = await supervise(running, launch, output, graceMs);
    if (ending === "not-started") output.write("stderr", `${launch.command}: not found, or it cannot be executed\n`);
    return {
      ending,
      code,
      durationMs: Math.round(performance.now() - startedAt),
      output: output.end(),
      blockedHosts: [...blocked].map((host) => ({ host, phase })),
    };
  }

  return {
    sandbox: sandbox.name,
    get canOverlay(): boolean {
      return sandbox.canOverlay();
    },
    inside: sandbox.inside,
    launch,
    registries,
  };
}

function pick(env: OperatorSettings["env"], names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]])));
}

function foldersOf({ worktree, home, tmp }: Folders): string[] {
  return [worktree, home, tmp];
}

/** The entry of `network` that would allow the target. The process chose the name, and people will read it. */
function entryFor({ host, port }: Target, secrets: Secrets): string {
  if (isLoopback(host)) return `localhost:${port}`;
  return secrets
    .mask(host)
    .replace(/[^a-z0-9.:[\]-]/g, "-")
    .slice(-100);
}
