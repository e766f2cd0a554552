import type { OperatorSettings } from "../../config/settings.ts";
import { BoundedMap } from "../../util/bounded-map.ts";
import type { Toolchains } from "../process/toolchains.ts";
import { askForDefault, type DefaultRegistry, type RegistryKind, urlsIn } from "./default-registries.ts";
import { type RegistrySettings, readRegistrySettings } from "./registry-settings.ts";
import { type HostRule, isLoopback, type Target, targetOf } from "./rules.ts";

/** What `registries` means on this runner. A tool is asked only when its answer is needed, and only once. */
export interface Registries {
  /** What the operator has configured. It starts no tool. */
  settings(): Promise<RegistrySettings>;
  /** The rules by which a default registry that is in use allows this target. */
  defaultsAt(target: Target): Promise<HostRule[]>;
  /** Tells it that the proxy let a sandbox through, by whatever rule. */
  noteReached(target: Target): void;
  /** Whether `matches` holds for a configured registry, or for the default of one of these kinds. */
  includes(kinds: readonly RegistryKind[], matches: (url: URL) => boolean): Promise<boolean>;
}

const fetchedKinds: RegistryKind[] = ["npm", "yarn", "python", "goModules", "goSums", "cargo"];
const mostHostsRemembered = 1000;
const documentTimeoutMs = 10_000;

export function createRegistries(
  env: OperatorSettings["env"],
  home: string,
  toolchains: Pick<Toolchains, "env" | "homeFiles">,
): Registries {
  let configured: Promise<RegistrySettings> | undefined;
  const settings = (): Promise<RegistrySettings> => {
    configured ??= readRegistrySettings(env, home);
    return configured;
  };
  const defaultOf = remembered((kind) => askForDefault(kind, toolchains), { urls: [] });
  const namedDownloadsOf = remembered(async (kind) => readDownloadHosts(await defaultOf(kind)), []);
  const reached = new BoundedMap<true>(mostHostsRemembered);

  /** The runner contacts no registry that a sandbox has not reached first. */
  async function downloadsOf(kind: RegistryKind): Promise<URL[]> {
    const { downloadsNamedAt } = await defaultOf(kind);
    return downloadsNamedAt && reached.has(keyOf(targetOf(downloadsNamedAt.url))) ? namedDownloadsOf(kind) : [];
  }

  async function rulesAt(target: Target, kind: RegistryKind): Promise<HostRule[]> {
    const [{ urls }, { replaced, urls: chosen }] = await Promise.all([defaultOf(kind), settings()]);
    const [index] = urls;
    if (!index || (replaced.includes(kind) && !chosen.some(({ host }) => host === index.host))) return [];
    const isTarget = (url: URL): boolean => keyOf(targetOf(url)) === keyOf(target);
    if (urls.some(isTarget)) return [target];
    // A registry elsewhere must not be able to open the runner's own network.
    const isDownload = (await downloadsOf(kind)).some(isTarget);
    return isDownload ? [{ ...target, externalOnly: !isLoopback(index.hostname) }] : [];
  }

  return {
    settings,
    noteReached: (target: Target): void => void reached.set(keyOf(target), true),
    defaultsAt(target: Target): Promise<HostRule[]> {
      const answers = fetchedKinds.map(async (kind) => {
        const rules = await rulesAt(target, kind);
        return rules.length > 0 ? rules : Promise.reject();
      });
      // An install does not wait for the tools of other ecosystems.
      return Promise.any(answers).catch(() => []);
    },
    async includes(kinds: readonly RegistryKind[], matches: (url: URL) => boolean): Promise<boolean> {
      if ((await settings()).urls.some(matches)) return true;
      for (const kind of kinds) {
        if ((await defaultOf(kind)).urls.some(matches) || (await downloadsOf(kind)).some(matches)) return true;
      }
      return false;
    },
  };
}

function keyOf({ host, port }: Target): string {
  return `${host}:${port}`;
}

/** A failure gives `fallback`, and is not remembered. */
function remembered<T>(ask: (kind: RegistryKind) => Promise<T>, fallback: T): (kind: RegistryKind) => Promise<T> {
  const answers = new Map<RegistryKind, Promise<T>>();
  return (kind) => {
    const forget = (): T => {
      answers.delete(kind);
      return fallback;
    };
    const answer = answers.get(kind) ?? ask(kind).catch(forget);
    answers.set(kind, answer);
    return answer;
  };
}

async function readDownloadHosts({ downloadsNamedAt }: DefaultRegistry): Promise<URL[]> {
  if (!downloadsNamedAt) return [];
  const { url, pattern } = downloadsNamedAt;
  const reply = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(documentTimeoutMs) });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`${url} answered ${reply.status}.`);
  return urlsIn(text, pattern);
}
