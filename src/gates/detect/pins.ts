import { posix } from "node:path";
import type { Tree } from "../../git/mirror.ts";
import type { ToolchainPin } from "../../orchestrator/core/model/environment.ts";
import { keysAt, parseJson, parseToml, valueAt } from "../../util/documents.ts";

/** A tool, and the versions that will do, the best first. */
type Entry = [tool: string, ...versions: unknown[]];

const miseFiles = [
  ["mise.toml", ".mise.toml", "mise/config.toml", ".mise/config.toml"],
  [".config/mise.toml", ".config/mise/config.toml"],
].flat();

/** Where two files pin one tool, the earlier one wins. */
const readers: Record<string, (text: string) => Entry[]> = {
  ...Object.fromEntries(miseFiles.map((name) => [name, mise])),
  ".tool-versions": (text) => lines(text).map((line) => line.split(/\s+/) as Entry),
  ".nvmrc": versionFile("node"),
  ".node-version": versionFile("node"),
  ".bun-version": versionFile("bun"),
  ".python-version": versionFile("python"),
  ".ruby-version": versionFile("ruby"),
  ".java-version": versionFile("java"),
  ".go-version": versionFile("go"),
  ".sdkmanrc": (text) => lines(text).map((line) => line.split(/\s*=\s*/) as Entry),
  "rust-toolchain": rustToolchain,
  "rust-toolchain.toml": rustToolchain,
  "global.json": globalJson,
  "go.work": goToolchain,
  "go.mod": goToolchain,
  "package.json": packageJson,
};

/** What the pin files in these folders ask for, the most binding first. A folder is empty or ends in a slash. */
export async function readPins(tree: Pick<Tree, "paths" | "read">, folders: string[] = []): Promise<ToolchainPin[]> {
  const paths = new Set(await tree.paths());
  const files = [...new Set(["", ...folders])].flatMap((folder) =>
    Object.entries(readers).map(([name, read]) => ({ source: folder + name, read })),
  );
  async function textOf(path: string): Promise<string> {
    const text = decode(await tree.read(path));
    // One pin file is often a symlink to another, and git stores a symlink as its target.
    const target = posix.join(posix.dirname(path), text);
    return /^\S+$/.test(text) && paths.has(target) ? decode(await tree.read(target)) : text;
  }
  const found = files
    .filter(({ source }) => paths.has(source))
    .map(async ({ source, read }) => read(await textOf(source)).flatMap((entry) => toPin(entry, source)));
  return (await Promise.all(found)).flat();
}

/** PowerShell's `node -v > .nvmrc` writes UTF-16. */
function decode(content: Buffer | null | undefined): string {
  return new TextDecoder(content?.[0] === 0xff ? "utf-16le" : "utf-8").decode(content ?? undefined);
}

const maxLength = 100;
const maxAlternatives = 20;

function toPin([tool, ...written]: Entry, source: string): ToolchainPin[] {
  const [version, ...alternatives] = written
    .flatMap((value) => (typeof value === "string" || typeof value === "number" ? String(value).trim() || [] : []))
    .map((text) => text.slice(0, maxLength))
    .slice(0, 1 + maxAlternatives);
  if (version === undefined || tool === "") return [];
  return [{ tool: tool.slice(0, maxLength), version, ...(alternatives.length > 0 && { alternatives }), source }];
}

function lines(text: string): string[] {
  return text.split(/[\r\n]+/).flatMap((line) => line.replace(/#.*/, "").trim() || []);
}

/** pyenv takes several versions. nvm skips lines of `key=value`. */
function versionFile(tool: string): (text: string) => Entry[] {
  return (text) => [[tool, ...lines(text).filter((line) => !/^[\w-]+\s*=/.test(line))]];
}

function mise(text: string): Entry[] {
  const tools = valueAt(parseToml(text), "tools");
  return keysAt(tools).map((tool) => [
    tool,
    ...[valueAt(tools, tool)].flat().map((value) => valueAt(value, "version") ?? value),
  ]);
}

/** The file without an extension may hold TOML too. */
function rustToolchain(text: string): Entry[] {
  if (!text.includes("=") && !text.includes("[")) return [["rust", lines(text)[0]]];
  const toolchain = valueAt(parseToml(text), "toolchain");
  return [["rust", valueAt(toolchain, "channel") ?? valueAt(toolchain, "path")]];
}

function goToolchain(text: string): Entry[] {
  return [["go", /^[ \t]*toolchain[ \t]+go(\d[\w.]*)/m.exec(text)?.[1]]];
}

/** The last part of an SDK's version is a feature band of a hundred patches. The file may have comments. */
function globalJson(text: string): Entry[] {
  const json = text.replace(/("(?:[^"\\\n]|\\.)*")|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g, "$1");
  const sdk = valueAt(parseJson(json), "sdk");
  const version = valueAt(sdk, "version");
  const [major, minor, patch] = /^(\d+)\.(\d+)\.(\d+)/.exec(String(version))?.slice(1) ?? [];
  if (patch === undefined) return [["dotnet", version]];
  const ranges = new Map([
    ["patch", `>=${version} <${major}.${minor}.${(Math.floor(Number(patch) / 100) + 1) * 100}`],
    ["feature", `~${version}`],
    ["minor", `^${version}`],
    ["major", `>=${version}`],
  ]);
  const rollForward = String(valueAt(sdk, "rollForward") ?? "patch").toLowerCase();
  return [["dotnet", version, ranges.get(rollForward.replace(/^latest/, ""))]];
}

/** `engines` is a floor for the package's users, and no pin. */
function packageJson(text: string): Entry[] {
  const manifest = parseJson(text);
  const declared = /^(\w+)@(.+)/.exec(String(valueAt(manifest, "packageManager")).trim());
  const engines = ["runtime", "packageManager"].flatMap((key): Entry[] => {
    // Any one of a list will do, so the first tool is enough.
    const choices = [valueAt(manifest, "devEngines", key)].flat();
    const name = valueAt(choices[0], "name");
    const versions = choices.filter((one) => valueAt(one, "name") === name).map((one) => valueAt(one, "version"));
    return typeof name === "string" ? [[name, ...versions.map(withoutHash)]] : [];
  });
  const volta = ["node", "npm", "pnpm", "yarn"].map((tool): Entry => [tool, valueAt(manifest, "volta", tool)]);
  return [[declared?.[1] ?? "", withoutHash(declared?.[2])], ...volta, ...engines];
}

function withoutHash(version: unknown): unknown {
  return typeof version === "string" ? version.replace(/\+sha.*/, "") : version;
}
