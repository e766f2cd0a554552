import { posix } from "node:path";
import picomatch from "picomatch";
import * as z from "zod";
import { parseJson, parseYaml, stringsAt } from "../../../util/documents.ts";
import { programAndArgs } from "./shell.ts";

const Strings = z.record(z.string(), z.string().catch("")).catch({});

const PackageJson = z
  .object({
    packageManager: z.string().catch(""),
    main: z.string().catch(""),
    types: z.string().catch(""),
    exports: z.unknown().optional(),
    scripts: Strings,
    dependencies: Strings,
    devDependencies: Strings,
    optionalDependencies: Strings,
    dependenciesMeta: z.unknown().optional(),
    workspaces: z
      .union([z.array(z.string()), z.object({ packages: z.array(z.string()) }).transform(({ packages }) => packages)])
      .catch([]),
  })
  .transform(({ dependencies, devDependencies, optionalDependencies, dependenciesMeta, ...rest }) => ({
    ...rest,
    dependencies: { ...devDependencies, ...optionalDependencies, ...dependencies },
    /** pnpm copies an injected workspace instead of linking it. */
    injects: JSON.stringify(dependenciesMeta ?? "").includes('"injected":true'),
  }));
export type PackageJson = z.infer<typeof PackageJson>;

/** The scripts that a package manager runs as it installs. */
export const installScriptName = /^(?:(?:pre|post)?(?:install|prepare)|prepublish)$/;

/** A missing or broken file reads as empty. */
export function parsePackageJson(text: string): PackageJson {
  return PackageJson.safeParse(parseJson(text)).data ?? PackageJson.parse({});
}

/** The workspaces of the package in `folder`, each with its own folder. */
export async function readWorkspaces(
  files: { paths: string[]; text(path: string): Promise<string> },
  folder: string,
): Promise<(PackageJson & { folder: string })[]> {
  const read = (name: string): Promise<string> => files.text(posix.join(folder, name));
  const globs = [
    ...parsePackageJson(await read("package.json")).workspaces,
    ...stringsAt(parseYaml(await read("pnpm-workspace.yaml")), "packages"),
    ...stringsAt(parseJson(await read("lerna.json")), "packages"),
  ];
  const manifests = (negated: boolean): string[] =>
    globs
      .filter((glob) => glob.startsWith("!") === negated)
      .map((glob) => posix.join(folder, glob.replace(/^!/, ""), "package.json"));
  // Not `pathMatcher`: in the package managers' own rules, a wildcard skips hidden folders and `!` excludes.
  const isMember = picomatch(manifests(false), { ignore: [...manifests(true), "**/node_modules/**"] });
  const own = posix.join(folder, "package.json");
  const paths = files.paths.filter((path) => path.endsWith("package.json") && path !== own && isMember(path));
  return Promise.all(
    paths.map(async (path) => ({ ...parsePackageJson(await files.text(path)), folder: posix.dirname(path) })),
  );
}

/** A command that runs scripts of a package.json. */
export interface ScriptCall {
  manager: string;
  /** `npm-run-all` takes several, with wildcards. */
  names: string[];
  /** It runs in some or all of the workspaces. */
  inWorkspaces: boolean;
  folder: string;
  /** What is added to the script's own text. */
  args: string[];
}

const folderFlag = /^(?:--prefix|--dir|--cwd|-C)$/;
const flagWithValue = /^(?:--prefix|--dir|--cwd|-C|--filter|-F|--workspace|-w|workspace)$/;
const workspaceFlag = /^(?:--workspaces?|-ws?|--recursive|-r|--filter|-F|workspaces?)(?:=|$)/;
const ignoredWord = /^(?:-.*|run|run-script|run-many|workspaces|foreach)$/;

export function parseScriptCall(words: string[]): ScriptCall | undefined {
  const [manager = "", ...all] = programAndArgs(words);
  const own = all.includes("--") ? all.slice(0, all.indexOf("--")) : all;
  const args = own.flatMap((word) => /^(--prefix|--dir|--cwd)=(.*)$/.exec(word)?.slice(1) ?? word);
  const names = args.filter(
    (word, at) => !ignoredWord.test(word) && !flagWithValue.test(word) && !flagWithValue.test(args[at - 1] ?? ""),
  );
  const call = { manager, names, inWorkspaces: false, folder: "", args: all.slice(own.length + 1) };
  if (/^(?:npm-run-all2?|run-[sp]|concurrently)$/.test(manager)) {
    return { ...call, names: names.map((name) => name.replace(/^p?npm(?::| run )/, "")) };
  }
  if (/^(?:turbo|lerna|nx)$/.test(manager)) return { ...call, inWorkspaces: true };
  if (manager === "node" && args[0] === "--run") return { ...call, names: names.slice(0, 1) };
  const [name] = names;
  const isBunsOwnRunner = manager === "bun" && args[0] === "test";
  if (!/^(?:npm|pnpm|yarn|bun)$/.test(manager) || isBunsOwnRunner || !name) return undefined;
  if (/^(?:turbo|lerna|nx)$/.test(name)) return parseScriptCall(all.slice(all.indexOf(name)));
  return {
    manager,
    names: [name === "t" ? "test" : name],
    inWorkspaces: args.some((word) => workspaceFlag.test(word)),
    folder: args.find((_, at) => folderFlag.test(args[at - 1] ?? "")) ?? "",
    // Only npm takes the words after the script's name for itself.
    args: manager === "npm" ? call.args : all.slice(all.indexOf(name) + 1),
  };
}

const wrapper = /^(?:c8|nyc|dotenvx?|env-cmd|xvfb-run|corepack|timeout)$/;
const scriptRunner = /^(?:npm|pnpm|yarn|bun|npm-run-all2?|run-[sp]|turbo|lerna|nx)$/;

/** Also behind a wrapper, whose own arguments may come first, as in `nyc --exclude test npm test`. */
export function findScriptCall(words: string[]): ScriptCall | undefined {
  const start = words.some((word) => wrapper.test(word)) ? words.findIndex((word) => scriptRunner.test(word)) : 0;
  return parseScriptCall(words.slice(Math.max(start, 0)));
}

/** npm-run-all takes globs, and pnpm a regular expression, which is read here only as far as a plain prefix or part. */
export function namesScript(pattern: string, name: string): boolean {
  const [, anchor, part] = /^\/(\^?)([\w:-]*).*\/$/.exec(pattern) ?? [];
  if (part !== undefined) return anchor ? name.startsWith(part) : name.includes(part);
  if (!/[*?{]/.test(pattern)) return name === pattern;
  return picomatch.isMatch(name.replaceAll(":", "/"), pattern.replaceAll(":", "/"));
}
