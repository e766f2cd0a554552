import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { OperatorSettings } from "../../config/settings.ts";
import { BoundedMap } from "../../util/bounded-map.ts";
import { parseToml, valueAt } from "../../util/documents.ts";
import { exec } from "../../util/exec.ts";
import { isExecutable, readTextOrEmpty, realPathOrNull } from "../../util/host-files.ts";
import type { Toolchains } from "../toolchains.ts";
import { asdfName, knownTool, managerFolders, noDownloads, type Tool } from "./tools.ts";
import { newestFirst, parseVersions, type Versioned } from "./versions.ts";

export interface Installation extends Versioned {
  /** The path of the tool's first program. */
  program: string;
  /** What a sandbox must show. Without it, the program lies in a folder on PATH, among other tools. */
  shown?: string[];
}

/** What the runner uses when nothing is pinned. */
export interface RunnerDefault {
  /** The newest first. Only .NET has several. */
  installations: Installation[];
  /** Keeps a version manager's shims on this version, whatever the repository's files say. */
  variables: Record<string, string>;
}

/** Gives what a program prints when asked for its version in a sandbox. */
export type AskInSandbox = (program: string, shown: string[]) => Promise<string>;

const probeTimeoutMs = 60_000;
const maxCachedVersions = 1000;

/** Finds the installations that the operator has made. Only their versions are cached, so a new one is seen at once. */
export class Installations {
  private readonly versions = new BoundedMap<Promise<string[]>>(maxCachedVersions);

  constructor(
    private readonly settings: Pick<OperatorSettings, "env" | "toolchains">,
    private readonly home: string,
    private readonly host: Toolchains,
  ) {}

  async runnerDefault(tool: Tool, ask: AskInSandbox): Promise<RunnerDefault> {
    const { JAVA_HOME } = this.host.env;
    // Maven and Gradle take JAVA_HOME before PATH.
    const javaHome = tool.name === "java" && JAVA_HOME ? [join(JAVA_HOME, "bin/java")].filter(isExecutable) : [];
    const [first] = [...javaHome, ...this.onPath(tool)];
    if (first === undefined) return { installations: [], variables: {} };

    const shim = this.readShim(tool, first);
    const named = shim?.name ? this.inManagers(tool).find(({ name }) => isCalled(name, shim.name)) : undefined;
    if (named && shim) return { installations: await this.inFolder(tool, named, ask), variables: shim.variables };
    const onPath = await this.at(tool, { program: first }, ask);
    if (!shim) return { installations: onPath, variables: {} };

    // The shim would obey the repository's files, so find what it starts.
    const behind = (await this.all(tool, ask)).find(
      ({ version, program }) => version === onPath[0]?.version && program !== first,
    );
    const variables = Object.entries(shim.variables).map(([name, value]) => [name, value || behind?.name || "system"]);
    return { installations: behind ? [behind] : onPath, variables: Object.fromEntries(variables) };
  }

  /** The newest first, and of equals the one that the operator named. */
  async all(tool: Tool, ask: AskInSandbox): Promise<Installation[]> {
    const folders = [...this.settings.toolchains.folders.map((prefix) => ({ prefix })), ...this.inManagers(tool)];
    const found = await Promise.all([
      ...folders.map((folder) => this.inFolder(tool, folder, ask)),
      ...[...this.onPath(tool), ...this.numberedOnPath(tool)]
        .filter((program) => !this.readShim(tool, program))
        .map((program) => this.at(tool, { program }, ask)),
    ]);
    return found.flat().sort(newestFirst);
  }

  /** Corepack's shims have no version of their own. */
  private onPath({ programs: [name] }: Tool): string[] {
    return this.host.path
      .map((folder) => join(folder, name))
      .filter((path) => isExecutable(path) && !realPathOrNull(path)?.includes("/corepack/"));
  }

  /** Such as `/usr/bin/python3.12`. */
  private numberedOnPath({ name }: Tool): string[] {
    const folders = name === "python" ? this.host.path : [];
    return folders.flatMap((folder) =>
      namesIn(folder).flatMap((file) => (/^python\d\.\d+$/.test(file) ? join(folder, file) : [])),
    );
  }

  private inManagers(tool: Tool): { prefix: string; name: string }[] {
    return managerFolders(tool.name, this.settings.env, this.home).flatMap((pattern) => {
      const [, parent = "", start = "", rest = ""] = /^(.*)\/([^/]*)\*(.*)$/.exec(pattern) ?? [];
      // Links such as mise's `latest` and SDKMAN's `current` only repeat another entry.
      const names = namesIn(parent).filter((name) => name.startsWith(start) && !isAlias(join(parent, name)));
      return names.map((name) => ({ prefix: join(parent, name, rest), name }));
    });
  }

  private async inFolder(
    tool: Tool,
    folder: { prefix: string; name?: string },
    ask: AskInSandbox,
  ): Promise<Installation[]> {
    const { prefix, name } = folder;
    const bin = programsFolder(prefix);
    const program = tool.programs
      .slice(0, tool.name === "python" ? 2 : 1)
      .map((file) => join(bin, file))
      .find(isExecutable);
    if (program) return this.at(tool, { program, name, shown: this.host.show(prefix, program) }, ask);
    // The command of a tool such as `ripgrep` has another name.
    if (name === undefined || knownTool(tool.name)) return [];
    const path = join(bin, tool.name);
    return [{ version: name, name, program: path, shown: this.host.show(prefix, path) }];
  }

  private async at(tool: Tool, place: Omit<Installation, "version">, ask: AskInSandbox): Promise<Installation[]> {
    const { program, shown = [] } = place;
    const real = realPathOrNull(program);
    if (real === null) return [];
    const { ino, size, ctimeMs } = statSync(real);
    // A new SDK leaves `dotnet` as it was.
    const sdks = tool.name === "dotnet" ? namesIn(join(dirname(real), "sdk")) : [];
    const key = [tool.name, real, ino, size, ctimeMs, ...sdks].join("\0");
    let versions = this.versions.get(key);
    if (!versions) {
      const output = knownTool(tool.name) ? this.askOnHost(tool, program, real) : ask(program, shown);
      versions = output.then((text) => parseVersions(tool.name, text));
      this.versions.set(key, versions);
    }
    const found = await versions.catch(() => {
      this.versions.delete(key);
      return [];
    });
    return found.map((version) => ({ ...place, version }));
  }

  private async askOnHost({ versionFile, versionArgs }: Tool, program: string, real: string): Promise<string> {
    if (real === process.execPath) return process.version;
    const written = versionFile?.pattern.exec(readTextOrEmpty(join(dirname(dirname(real)), versionFile.path)))?.[1];
    if (written) return written;
    const { code, stdout, stderr } = await exec(program, versionArgs ?? ["--version"], {
      cwd: "/",
      env: { ...this.host.env, ...noDownloads, HOME: this.home },
      timeoutMs: probeTimeoutMs,
    });
    return code === 0 ? `${stdout}\n${stderr}` : "";
  }

  /** Null unless a version manager stands in for the program. `name` is its default, where a file tells that. */
  private readShim(tool: Tool, program: string): { name?: string; variables: Record<string, string> } | null {
    const { env } = this.host;
    if (tool.name === "rust" && isRustupProxy(program)) {
      const settings = parseToml(readTextOrEmpty(join(env.RUSTUP_HOME ?? "/", "settings.toml")));
      const name = env.RUSTUP_TOOLCHAIN ?? String(valueAt(settings, "default_toolchain") ?? "stable");
      return { name, variables: { RUSTUP_TOOLCHAIN: name } };
    }
    const root = dirname(dirname(program));
    if (root === env.VOLTA_HOME) return { variables: {} };
    if (basename(dirname(program)) !== "shims") return null;
    const manager = basename(root).replace(/^\./, "");
    const variable = (...words: string[]): string => [...words, "version"].join("_").replace(/\W/g, "_").toUpperCase();
    if (manager === "asdf") return { variables: { [variable(manager, asdfName(tool.name))]: "" } };
    if (manager === "mise") return { variables: { [variable(manager, tool.name)]: "" } };
    const names = env[variable(manager)]?.split(":") ?? readTextOrEmpty(join(root, "version")).match(/\S+/g) ?? [];
    return { name: names[0], variables: { [variable(manager)]: names.join(":") || "system" } };
  }
}

export function isRustupProxy(program: string): boolean {
  const [own, rustup] = [program, join(dirname(program), "rustup")].map((path) =>
    statSync(path, { throwIfNoEntry: false }),
  );
  return own !== undefined && own.size === rustup?.size;
}

/** .NET, and many tools of a single file, have no `bin`. */
export function programsFolder(prefix: string): string {
  return existsSync(join(prefix, "bin")) ? join(prefix, "bin") : prefix;
}

/** rustup adds the platform to a name. */
function isCalled(name: string, wanted: string | undefined): boolean {
  return name === wanted || name.replace(/-(?:x86_64|aarch64)-.*/, "") === wanted;
}

function isAlias(path: string): boolean {
  const real = realPathOrNull(path);
  return real === null || (basename(real) !== basename(path) && dirname(real) === realPathOrNull(dirname(path)));
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
