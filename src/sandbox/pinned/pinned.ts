import { mkdirSync, mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import type { OperatorSettings } from "../../config/settings.ts";
import type { ToolchainPin, ToolchainUse } from "../../orchestrator/core/model/environment.ts";
import { unique } from "../../util/lists.ts";
import { shellWord } from "../../util/text.ts";
import type { Exit, Launch, ToolchainRequest } from "../launch.ts";
import { findToolchains, type Toolchains } from "../toolchains.ts";
import { type Choice, type LaunchPaths, type PinnedEnvironment, toEnvironment } from "./environment.ts";
import { type AskInSandbox, type Installation, Installations } from "./installations.ts";
import { Installer, type RunAlone } from "./installer.ts";
import { isPlainWord, knownTool, languages, type Tool } from "./tools.ts";
import { meansNewest, satisfies } from "./versions.ts";

/** Meets a repository's pins with what the runner has, or may install. Both methods throw if the signal is aborted. */
export interface PinnedToolchains {
  environment(request: ToolchainRequest, paths: LaunchPaths): Promise<PinnedEnvironment>;
  versions(request: ToolchainRequest): Promise<ToolchainUse[]>;
}

interface PinnedOptions {
  settings: OperatorSettings;
  operatorHome: string;
  host: Toolchains;
  launch(launch: Launch): Promise<Exit>;
}

const installTimeoutMs = 30 * 60 * 1000;
const askTimeoutMs = 60_000;

export function createPinnedToolchains({ settings, operatorHome, host, launch }: PinnedOptions): PinnedToolchains {
  const installations = new Installations(settings, operatorHome, host);
  const installer = new Installer(settings, host);

  /** With set-up's grants, in empty folders. */
  async function runAlone(request: ToolchainRequest, script: string, more: Partial<Launch>): Promise<Exit> {
    const { repository, signal } = request;
    const root = mkdtempSync(join(tmpdir(), "divisi-toolchain-"));
    const [worktree, home, tmp] = [join(root, "work"), join(root, "home"), join(root, "tmp")];
    try {
      for (const path of [worktree, home, tmp]) mkdirSync(path);
      const dirs = { worktree, home, tmp, readOnly: [], overlays: [] };
      const command = { command: "sh", args: ["-c", script], timeoutMs: installTimeoutMs };
      const exit = await launch({ phase: "setup", repository, dirs, signal, ...command, ...more });
      signal.throwIfAborted();
      return exit;
    } finally {
      await rm(root, { recursive: true, force: true }).catch(() => {});
    }
  }

  function askIn(request: ToolchainRequest): AskInSandbox {
    return async (program, shown) => {
      const more = { mounts: shown.map((source) => ({ source })), timeoutMs: askTimeoutMs };
      const { code, output } = await runAlone(request, `${shellWord(program)} --version`, more);
      return code === 0 ? output : "";
    };
  }

  async function choose(pin: ToolchainPin, request: ToolchainRequest): Promise<Choice> {
    const tool: Tool = knownTool(pin.tool) ?? { name: pin.tool, programs: [pin.tool] };
    if (!isPlainWord(tool.name))
      return { tool, variables: {}, unmet: pin, reason: "Divisi cannot look for such a tool." };
    const wanted = [pin.version, ...(pin.alternatives ?? [])];
    const firstMatch = (candidates: Installation[]): Installation | undefined =>
      wanted.flatMap((version) => candidates.filter((candidate) => satisfies(tool.name, version, candidate)))[0];

    const ask = askIn(request);
    const { installations: usual, variables } = await installations.runnerDefault(tool, ask);
    const prefersNewest = wanted.length === 1 && meansNewest(pin.version);
    const match =
      (prefersNewest ? undefined : firstMatch(usual)) ??
      firstMatch([...(await installations.all(tool, ask)), ...usual, ...installer.installed(tool)]);
    if (match) return { tool, variables, installation: match };

    const runsOn = languages.includes(tool) ? [] : languagePins(request);
    const run: RunAlone = (script, more) => runAlone(request, script, more);
    const { installation, reason } = await installer.install({ ...request, tool, pin, runsOn, run });
    return installation
      ? { tool, variables, installation }
      : { tool, variables, installation: usual[0], unmet: pin, reason };
  }

  async function chooseAll(request: ToolchainRequest): Promise<Choice[]> {
    const choices = await Promise.all((request.toolchains ?? []).map((pin) => choose(pin, request)));
    request.signal.throwIfAborted();
    return choices;
  }

  return {
    environment: async (request, paths) =>
      toEnvironment(await chooseAll(request), paths, host, join(installer.folder, "scripts")),
    async versions(request: ToolchainRequest): Promise<ToolchainUse[]> {
      const pinned = (await chooseAll(request)).map(({ tool, installation, unmet, reason }) => ({
        tool: tool.name,
        version: installation?.version ?? null,
        ...(unmet && { unmet }),
        ...(reason && { reason }),
      }));
      const unpinned = languages
        .filter(({ name }) => !pinned.some(({ tool }) => tool === name))
        .map(async (tool): Promise<ToolchainUse[]> => {
          const [usual] = (await installations.runnerDefault(tool, askIn(request))).installations;
          return usual ? [{ tool: tool.name, version: usual.version }] : [];
        });
      return [...pinned, ...(await Promise.all(unpinned)).flat()].sort((a, b) => (a.tool < b.tool ? -1 : 1));
    },
  };
}

/** The versions of each language that the runner has, the default first. */
export async function installedLanguages(settings: OperatorSettings): Promise<{ tool: string; versions: string[] }[]> {
  const home = settings.env.HOME ?? homedir();
  const host = findToolchains(settings.env, home, []);
  const [installations, installer] = [new Installations(settings, home, host), new Installer(settings, host)];
  // Languages are asked on the host.
  const ask = async (): Promise<string> => "";
  const found = languages.map(async (tool) => {
    const { installations: usual } = await installations.runnerDefault(tool, ask);
    const all = [...usual, ...(await installations.all(tool, ask)), ...installer.installed(tool)];
    return { tool: tool.name, versions: unique(all.map(({ version }) => version)) };
  });
  return (await Promise.all(found)).filter(({ versions }) => versions.length > 0);
}

function languagePins({ toolchains = [] }: ToolchainRequest): ToolchainPin[] {
  return toolchains.filter(({ tool }) => languages.some(({ name }) => name === tool));
}
