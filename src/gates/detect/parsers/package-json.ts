import * as z from "zod";
import { parseJson } from "../../../util/documents.ts";
import { programAndArgs } from "./shell.ts";

const Strings = z.record(z.string(), z.string().catch("")).catch({});

const PackageJson = z
  .object({
    packageManager: z.string().catch(""),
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

/** A command that runs scripts of a package.json. */
export interface ScriptCall {
  manager: string;
  /** `npm-run-all` takes several, with wildcards. */
  names: string[];
  /** It runs in some or all of the workspaces. */
  inWorkspaces: boolean;
  folder: string;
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
  if (/^(?:npm-run-all2?|run-[sp]|concurrently)$/.test(manager)) {
    return {
      manager,
      names: names.map((name) => name.replace(/^npm(?::| run )/, "")),
      inWorkspaces: false,
      folder: "",
    };
  }
  if (/^(?:turbo|lerna|nx)$/.test(manager)) return { manager, names, inWorkspaces: true, folder: "" };
  if (manager === "node" && args[0] === "--run") {
    return { manager, names: names.slice(0, 1), inWorkspaces: false, folder: "" };
  }
  const isBunsOwnRunner = manager === "bun" && args[0] === "test";
  if (!/^(?:npm|pnpm|yarn|bun)$/.test(manager) || isBunsOwnRunner || !names[0]) return undefined;
  return {
    manager,
    names: [names[0] === "t" ? "test" : names[0]],
    inWorkspaces: args.some((word) => workspaceFlag.test(word)),
    folder: args.find((_, at) => folderFlag.test(args[at - 1] ?? "")) ?? "",
  };
}
