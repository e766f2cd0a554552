import { posix } from "node:path";
import type { Tree } from "../../git/mirror.ts";
import { publicRegistries } from "../../network/public-registries.ts";
import type { Edit } from "./edit.ts";

interface LockFile {
  name: RegExp;
  /** Captures an address that a package is downloaded from, as opposed to a home page or a funding link. */
  source: RegExp;
  registries: string[];
}

const npm = [publicRegistries.npm, publicRegistries.yarn];
const pypi = [publicRegistries.pythonIndex, publicRegistries.pythonFiles, publicRegistries.pythonFormerIndex];
/** Cargo names its public registry by this repository, which opens no other on GitHub. */
const cratesIndex = "registry+https://github.com/rust-lang/crates.io-index";

const lockFiles: LockFile[] = [
  {
    name: /^(?:package-lock|npm-shrinkwrap)\.json$/,
    source: /"(?:resolved|version)"\s*:\s*"([^"]+)"/g,
    registries: npm,
  },
  { name: /^pnpm-lock\.yaml$/, source: /\b(?:tarball|repo|registry)["']?\s*:\s*["']?([^\s,}"']+)/g, registries: npm },
  { name: /^yarn\.lock$/, source: /^\s+"?(?:resolved|resolution)"?:? +"?([^\s"]+)/gm, registries: npm },
  { name: /^bun\.lock$/, source: /"([^"\s]*(?:\/\/|github:|git@)[^"\s]*)"/g, registries: npm },
  { name: /^bun\.lockb$/, source: /((?:https?|git|ssh):\/\/[\w.@:-]+\/)/g, registries: npm },
  { name: /^(?:uv|poetry|pdm)\.lock$/, source: /\b(?:url|registry|git)\s*=\s*["']([^"']+)/g, registries: pypi },
  {
    name: /(?:requirements|constraints).*\.(?:txt|in)$/,
    source: /(?:^|\s)#.*|(?<![\w+])([\w+]+:\/\/\S+|git@\S+)/gm,
    registries: pypi,
  },
  { name: /^Cargo\.lock$/, source: /^\s*source\s*=\s*["']([^"']+)/gm, registries: [publicRegistries.cargoIndex] },
];

/** Hosts that a lock file newly downloads from, other than registries. */
export async function newDownloadHosts(
  { path, before, after }: Edit,
  base: Tree,
  registries: () => Promise<string[]>,
): Promise<string[]> {
  const lockFile = lockFileAt(path);
  if (!lockFile) return [];
  const beyond = (hosts: string[], known: string[]): string[] => hosts.filter((host) => !known.includes(host));
  let hosts = beyond(hostsIn(lockFile, after), [...lockFile.registries, ...hostsIn(lockFile, before)]);
  if (hosts.length > 0 && before.length === 0) {
    // A lock file that moved brings its hosts along.
    for (const other of (await base.paths()).filter((file) => lockFileAt(file) === lockFile)) {
      hosts = beyond(hosts, hostsIn(lockFile, (await base.read(other)) ?? Buffer.alloc(0)));
    }
  }
  return hosts.length === 0
    ? []
    : beyond(
        hosts,
        (await registries()).map((host) => host.toLowerCase().replace(/:\d+$/, "")),
      );
}

function lockFileAt(path: string): LockFile | undefined {
  const name = path.replace(/(^|\/)requirements\/(?=[^/]+$)/, "$1requirements-");
  return lockFiles.find((lockFile) => lockFile.name.test(posix.basename(name)));
}

function hostsIn({ source }: LockFile, content: Buffer): string[] {
  // JSON, TOML and YAML can all spell an address with escapes.
  const text = content
    .toString()
    .replace(/\\u([0-9a-f]{4})|\\x([0-9a-f]{2})/gi, (_, wide, narrow) =>
      String.fromCharCode(Number.parseInt(wide ?? narrow, 16)),
    )
    .replaceAll("\\/", "/");
  const addresses = [...text.matchAll(source)]
    .map(([, address = ""]) => address)
    .filter((address) => address !== cratesIndex);
  return [...new Set(addresses.flatMap((address) => hostOf(address) ?? []))];
}

function hostOf(written: string): string | undefined {
  const address = written.replace(/%3A/gi, ":").replace(/%2F/gi, "/");
  const [, rest] = /(?:\b(?:https?:\/*|(?:git|ssh|ftp|svn|hg):\/\/))(.+)/i.exec(address) ?? [];
  // In `git+ssh://git@host:owner/name` the colon starts a path.
  if (rest)
    return (
      URL.parse(`https://${rest.replace(/^([^/]*):(?=[^\d/][^@/]*(?:\/|$))/, "$1/")}`)?.hostname ?? "an invalid address"
    );
  const [, forge] = /\b(github|gitlab|bitbucket):/.exec(address) ?? [];
  if (forge) return forge === "bitbucket" ? "bitbucket.org" : `${forge}.com`;
  return /\bgit@([\w.-]+):/.exec(address)?.[1]?.toLowerCase();
}
