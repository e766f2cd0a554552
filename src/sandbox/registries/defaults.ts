import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { exec } from "../../util/exec.ts";
import { populateHome } from "../private-home.ts";
import type { Toolchains } from "../toolchains.ts";

export interface DefaultRegistry {
  urls: URL[];
  /** A page of the registry that names its download hosts, for when no tool knows them. */
  downloadHostsPage?: { url: URL; pattern: RegExp };
}

interface RegistryQuery {
  /** For `sh`. Every command in it works offline. */
  script: string;
  files?: Record<string, string>;
  read(answer: string): DefaultRegistry;
}

const parseUrls = (answer: string): DefaultRegistry => ({ urls: urlsIn(answer, /^(https?:\/\/\S+)/gm) });

/** A last resort, since Corepack has no settings command. Offline, its error says where it would have downloaded from. */
const askCorepack = (manager: string): string => `corepack ${manager} --version 2>&1 | sed -n "s/.*can't reach //p"`;

// `pip config` prints no defaults, and no command names the download host, so this reads pip's own constants.
// A Python without pip still has pip's wheel, for its virtual environments.
const pipScript = `
import glob, os, sys, sysconfig
for folder in sysconfig.get_config_var("WHEEL_PKG_DIR"), sysconfig.get_path("stdlib") + "/ensurepip/_bundled":
    sys.path += glob.glob(os.path.join(folder or "/", "pip-*.whl"))
from pip._internal.models.index import PyPI
print(PyPI.simple_url)
print("https://" + PyPI.file_storage_domain)
`;

const crate = {
  "Cargo.toml": '[package]\nname = "a"\nversion = "0.0.0"\n[lib]\npath = "a"\n[dependencies]\nb = "1"\n[workspace]\n',
};
const onCrate = '--offline --manifest-path "$HOME/Cargo.toml"';

// The JVM takes its home from the user's account, and not from HOME.
const quickJvm = "-Duser.home=$HOME -XX:TieredStopAtLevel=1";

// Even an empty build takes many seconds, so this reads Gradle's own constants.
const gradleScript = `
lib=$(dirname "$(readlink -f "$(command -v gradle)")")/../lib
test -d "$lib/plugins" && javap -constants -cp "$lib/*:$lib/plugins/*" \\
  org.gradle.api.artifacts.ArtifactRepositoryContainer org.gradle.api.internal.artifacts.BaseRepositoryFactory
`;

// Bundler reads the default source's index from another host.
const rubyScript = `
puts Gem.default_sources
require "bundler"
Gem.default_sources.each do |source|
  remote = Bundler::Source::Rubygems::Remote.new(Bundler::Settings.normalize_uri(source))
  puts Bundler::Fetcher.new(remote).send(:fetchers).map(&:fetch_uri)
end
`;

const queries = {
  npm: {
    script: `npm config get registry --globalconfig "$HOME/none" || pnpm config get registry || ${askCorepack("pnpm")}`,
    read: parseUrls,
  },
  yarn: {
    script: `yarn config get registry --offline || yarn config get npmRegistryServer || ${askCorepack("yarn")}`,
    read: parseUrls,
  },
  python: {
    script: `python3 -I "$HOME/ask.py" || uv help pip install | sed -n 's/.*by default: <\\(.*\\)>.*/\\1/p'`,
    files: { "ask.py": pipScript },
    read(answer: string): DefaultRegistry {
      const { urls } = parseUrls(answer);
      const [index] = urls;
      if (!index || urls.some(({ host }) => host !== index.host)) return { urls };
      // uv knows only the index. Any project's page there links to the host of the files.
      const url = new URL(`${index.href.replace(/\/$/, "")}/pip/`);
      return { urls: [index], downloadHostsPage: { url, pattern: /href="(https?:\/\/[^/"]+)/g } };
    },
  },
  goModules: { script: "go env GOPROXY | tr ',|' '\\n\\n'", read: parseUrls },
  goSums: { script: "go env GOSUMDB | sed -n 's|^.*\\..*|https://&|p'", read: parseUrls },
  cargo: {
    // No command prints the index's address, but the debug log has a cache folder that is named after its host.
    script: `CARGO_LOG=debug cargo fetch ${onCrate} 2>&1`,
    files: crate,
    read(answer: string): DefaultRegistry {
      const host = /\/registry\/index\/([\w.-]+)-[0-9a-f]{16}\//.exec(answer)?.[1];
      if (!host) return { urls: [] };
      const url = new URL(`https://${host}/config.json`);
      return { urls: [url], downloadHostsPage: { url, pattern: /"dl"\s*:\s*"([^"]+)/g } };
    },
  },
  /** A lock file names Cargo's registry by a git repository, which Cargo does not fetch. */
  cargoLock: {
    script: `cargo metadata --no-deps --format-version 1 ${onCrate}`,
    files: crate,
    read: (answer: string): DefaultRegistry => ({ urls: urlsIn(answer, /"source":"(registry\+[^"]+)/g) }),
  },
  maven: {
    // No command prints the default without a download. Offline, the error for a missing plugin names it.
    script: `MAVEN_SKIP_RC=1 MAVEN_OPTS="${quickJvm}" mvn -B -o -gs "$HOME/none.xml" a:b:1:c`,
    files: { "none.xml": "<settings/>" },
    read: (answer: string): DefaultRegistry => ({ urls: urlsIn(answer, /central \((https?:[^\s,)]+)/g) }),
  },
  gradle: {
    script: gradleScript,
    read: (answer: string): DefaultRegistry => ({
      urls: urlsIn(answer, /(?:MAVEN_CENTRAL|PLUGIN_PORTAL_DEFAULT)_URL = "([^"]+)/g),
    }),
  },
  rubyGems: { script: 'ruby "$HOME/ask.rb"', files: { "ask.rb": rubyScript }, read: parseUrls },
  nuget: {
    script: "dotnet nuget list source --format short",
    read: (answer: string): DefaultRegistry => ({ urls: urlsIn(answer, /^E\w* (https?:\S+)/gm) }),
  },
} satisfies Record<string, RegistryQuery>;

export type RegistryKind = keyof typeof queries;

const timeoutMs = 30_000;
const maxOutputBytes = 2 ** 20;
const offline = {
  COREPACK_ENABLE_NETWORK: "0",
  COREPACK_DEFAULT_TO_LATEST: "0",
  DOTNET_CLI_TELEMETRY_OPTOUT: "1",
  DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: "1",
  DOTNET_GENERATE_ASPNET_CERTIFICATE: "false",
  GOTOOLCHAIN: "local",
  MISE_OFFLINE: "1",
  RUSTUP_AUTO_INSTALL: "0",
  npm_config_update_notifier: "false",
};

/** What the runner's tools use when nothing is configured: empty without the tool. It rejects if a tool hangs. */
export async function queryDefaultRegistry(
  kind: RegistryKind,
  toolchains: Pick<Toolchains, "env" | "homeFiles">,
): Promise<DefaultRegistry> {
  const { script, files, read }: RegistryQuery = queries[kind];
  const home = await mkdtemp(join(tmpdir(), "divisi-registry-"));
  try {
    populateHome(home, { ...toolchains.homeFiles, ...files });
    // The tools also read the settings of every folder above their own.
    const env = { ...toolchains.env, ...offline, HOME: home };
    const { stdout } = await exec("/bin/sh", ["-c", script], { cwd: "/", env, timeoutMs, maxBytes: maxOutputBytes });
    return read(stdout.toString());
  } finally {
    await rm(home, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
  }
}

/** The addresses that the pattern captures, each once. */
export function urlsIn(text: string, pattern: RegExp): URL[] {
  const addresses = new Set([...text.matchAll(pattern)].map(([, address = ""]) => address));
  return [...addresses].flatMap((address) => URL.parse(address) ?? []);
}
