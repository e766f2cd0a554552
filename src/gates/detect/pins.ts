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

/** Null for a file that cannot be parsed. */
type Reader = (text: string) => Entry[] | null;

type Files = Pick<Tree, "paths" | "read">;

/** Where two files pin one tool, the earlier one wins. */
const pinReaders: Record<string, Reader> = {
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

/** Go and uv refuse to work below these, and would download a newer version if they were allowed to. */
const floorReaders: Record<string, Reader> = {
  "go.work": goFloor,
  "go.mod": goFloor,
  "pyproject.toml": pythonFloor,
};

interface PinFiles {
  pins: ToolchainPin[];
  /** The files that could not be parsed. */
  broken: string[];
}

/** The pins in these folders, the most binding first, and then the floors. A folder is empty or ends in a slash. */
export async function readPinFiles(tree: Files, folders: string[] = []): Promise<PinFiles> {
  const [{ pins, broken }, floors] = [
    await readWith(pinReaders, tree, folders),
    await readWith(floorReaders, tree, folders),
  ];
  return { pins: [...pins, ...floors.pins.map((floor) => ({ ...floor, isFloor: true }))], broken };
}

/** The same, without floors. */
export async function readPins(tree: Files, folders: string[] = []): Promise<ToolchainPin[]> {
  return (await readWith(pinReaders, tree, folders)).pins;
}

async function readWith(readers: Record<string, Reader>, tree: Files, folders: string[]): Promise<PinFiles> {
  const paths = new Set(await tree.paths());
  const files = [...new Set(["", ...folders])].flatMap((folder) =>
    Object.entries(readers).map(([name, read]) => ({ folder, source: folder + name, read })),
  );
  async function textOf(path: string): Promise<string> {
    const text = decode(await tree.read(path));
    // One pin file is often a symlink to another, and git stores a symlink as its target.
    const target = posix.join(posix.dirname(path), text);
    return /^\S+$/.test(text) && paths.has(target) ? decode(await tree.read(target)) : text;
  }
  const found: PinFiles = { pins: [], broken: [] };
  for (const { folder, source, read } of files.filter(({ source }) => paths.has(source))) {
    const entries = read(await textOf(source));
    if (entries === null) found.broken.push(source);
    else found.pins.push(...entries.flatMap((entry) => toPin(entry, { source, ...(folder && { project: folder }) })));
  }
  return found;
}

/** PowerShell's `node -v > .nvmrc` writes UTF-16. */
function decode(content: Buffer | null | undefined): string {
  return new TextDecoder(content?.[0] === 0xff ? "utf-16le" : "utf-8").decode(content ?? undefined);
}

const maxLength = 100;
const maxAlternatives = 20;

function toPin([tool, ...written]: Entry, place: Pick<ToolchainPin, "source" | "project">): ToolchainPin[] {
  const [version, ...alternatives] = written
    .flatMap((value) => (typeof value === "string" || typeof value === "number" ? String(value).trim() || [] : []))
    .map((text) => text.slice(0, maxLength))
    .slice(0, 1 + maxAlternatives);
  if (version === undefined || tool === "") return [];
  return [{ tool: tool.slice(0, maxLength), version, ...(alternatives.length > 0 && { alternatives }), ...place }];
}

function lines(text: string): string[] {
  return text.split(/[\r\n]+/).flatMap((line) => line.replace(/#.*/, "").trim() || []);
}

/** pyenv takes several versions. nvm skips lines of `key=value`. */
function versionFile(tool: string): Reader {
  return (text) => [[tool, ...lines(text).filter((line) => !/^[\w-]+\s*=/.test(line))]];
}

function mise(text: string): Entry[] | null {
  const settings = parseToml(text);
  if (settings === undefined) return text === "" ? [] : null;
  const tools = valueAt(settings, "tools");
  return keysAt(tools).map((tool) => [
    tool,
    ...[valueAt(tools, tool)].flat().map((value) => valueAt(value, "version") ?? value),
  ]);
}

/** The file without an extension may hold TOML too. */
function rustToolchain(text: string): Entry[] | null {
  if (!text.includes("=") && !text.includes("[")) return [["rust", lines(text)[0]]];
  const toolchain = valueAt(parseToml(text), "toolchain");
  if (toolchain === undefined) return null;
  return [["rust", valueAt(toolchain, "channel") ?? valueAt(toolchain, "path")]];
}

function goToolchain(text: string): Entry[] {
  return [["go", /^[ \t]*toolchain[ \t]+go(\d[\w.]*)/m.exec(text)?.[1]]];
}

function goFloor(text: string): Entry[] {
  const [, version] = /^[ \t]*go[ \t]+(\d+(?:\.\d+){1,2})/m.exec(text) ?? [];
  return version ? [["go", `>=${version}`]] : [];
}

function pythonFloor(text: string): Entry[] {
  const required = String(valueAt(parseToml(text), "project", "requires-python"));
  const [, version] = /(?:>=|~=|==)\s*(\d+(?:\.\d+){0,2})/.exec(required) ?? [];
  return version ? [["python", `>=${version}`]] : [];
}

/** The last part of an SDK's version is a feature band of a hundred patches. The file may have comments. */
function globalJson(text: string): Entry[] | null {
  const json = text.replace(/("(?:[^"\\\n]|\\.)*")|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g, "$1");
  const settings = parseJson(json);
  if (settings === undefined) return null;
  const sdk = valueAt(settings, "sdk");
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
function packageJson(text: string): Entry[] | null {
  const manifest = parseJson(text);
  if (manifest === undefined) return null;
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
