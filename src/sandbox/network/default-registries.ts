import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { furnishHome } from "../process/private-home.ts";
import type { Toolchains } from "../process/toolchains.ts";

export interface DefaultRegistry {
  urls: URL[];
  /** Where the registry itself names the hosts of its files, when no tool knows them. */
  downloadsNamedAt?: { url: URL; pattern: RegExp };
}

interface Question {
  /** For `sh`. Every command in it works offline. */
  script: string;
  files?: Record<string, string>;
  read(answer: string): DefaultRegistry;
}

const everyAddress = (answer: string): DefaultRegistry => ({ urls: urlsIn(answer, /^(https?:\/\/\S+)/gm) });

/** With its network turned off, Corepack says where it would have fetched a package manager. */
const askCorepack = (manager: string): string => `corepack ${manager} --version 2>&1 | sed -n "s/.*can't reach //p"`;

// A Python without pip still has pip's wheel, for its virtual environments.
const pipQuestion = `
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

const questions = {
  npm: {
    script: `npm config get registry --globalconfig "$HOME/none" || pnpm config get registry || ${askCorepack("pnpm")}`,
    read: everyAddress,
  },
  yarn: {
    script: `yarn config get registry --offline || yarn config get npmRegistryServer || ${askCorepack("yarn")}`,
    read: everyAddress,
  },
  python: {
    script: `python3 -I "$HOME/ask.py" || uv help pip install | sed -n 's/.*by default: <\\(.*\\)>.*/\\1/p'`,
    files: { "ask.py": pipQuestion },
    read(answer: string): DefaultRegistry {
      const { urls } = everyAddress(answer);
      const [index] = urls;
      if (!index || urls.some(({ host }) => host !== index.host)) return { urls };
      // uv knows only the index. Any project's page there links to the host of the files.
      const url = new URL(`${index.href.replace(/\/$/, "")}/pip/`);
      return { urls: [index], downloadsNamedAt: { url, pattern: /href="(https?:\/\/[^/"]+)/g } };
    },
  },
  goModules: { script: "go env GOPROXY | tr ',|' '\\n\\n'", read: everyAddress },
  goSums: { script: "go env GOSUMDB | sed -n 's|^.*\\..*|https://&|p'", read: everyAddress },
  cargo: {
    // No command prints the index's address, but Cargo logs the folder that it names after the host.
    script: `CARGO_LOG=debug cargo fetch ${onCrate} 2>&1`,
    files: crate,
    read(answer: string): DefaultRegistry {
      const host = /\/registry\/index\/([\w.-]+)-[0-9a-f]{16}\//.exec(answer)?.[1];
      if (!host) return { urls: [] };
      const url = new URL(`https://${host}/config.json`);
      return { urls: [url], downloadsNamedAt: { url, pattern: /"dl"\s*:\s*"([^"]+)/g } };
    },
  },
  /** A lock file names Cargo's registry by a git repository, which Cargo does not fetch. */
  cargoLock: {
    script: `cargo metadata --no-deps --format-version 1 ${onCrate}`,
    files: crate,
    read: (answer: string): DefaultRegistry => ({ urls: urlsIn(answer, /"source":"(registry\+[^"]+)/g) }),
  },
} satisfies Record<string, Question>;

export type RegistryKind = keyof typeof questions;

const timeoutMs = 30_000;
const offline = {
  COREPACK_ENABLE_NETWORK: "0",
  COREPACK_DEFAULT_TO_LATEST: "0",
  GOTOOLCHAIN: "local",
  MISE_OFFLINE: "1",
  RUSTUP_AUTO_INSTALL: "0",
  npm_config_update_notifier: "false",
};

/** What the runner's tools use when nothing is configured: empty without the tool. It rejects if a tool hangs. */
export async function askForDefault(
  kind: RegistryKind,
  toolchains: Pick<Toolchains, "env" | "homeFiles">,
): Promise<DefaultRegistry> {
  const { script, files, read }: Question = questions[kind];
  const home = await mkdtemp(join(tmpdir(), "divisi-registry-"));
  try {
    furnishHome(home, { ...toolchains.homeFiles, ...files });
    // The tools also read the settings of every folder above their own.
    const options = { cwd: "/", env: { ...toolchains.env, ...offline, HOME: home }, timeout: timeoutMs };
    const answer = await new Promise<string>((resolve, reject) => {
      execFile("/bin/sh", ["-c", script], options, (error, stdout) =>
        error && typeof error.code !== "number" ? reject(error) : resolve(stdout),
      );
    });
    return read(answer);
  } finally {
    await rm(home, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
  }
}

/** The addresses that the pattern captures, each once. */
export function urlsIn(text: string, pattern: RegExp): URL[] {
  const addresses = new Set([...text.matchAll(pattern)].map(([, address = ""]) => address));
  return [...addresses].flatMap((address) => URL.parse(address) ?? []);
}
