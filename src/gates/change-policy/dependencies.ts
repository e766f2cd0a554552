import { posix } from "node:path";
import type { Notice } from "../../orchestrator/core/model/values.ts";
import { keysAt, parseJson, parseToml, stringsAt, valueAt } from "../../util/documents.ts";
import { installScriptName, parsePackageJson } from "../detect/parsers/package-json.ts";

/** Each dependency with its version or source, or each script with its command. */
type NamedValues = Record<string, string>;
type ManifestReader = (text: string) => NamedValues;

const dependencies: [RegExp, ManifestReader][] = [
  [/^package\.json$/, (text) => parsePackageJson(text).dependencies],
  [/requirements.*\.(?:txt|in)$/, (text) => requirements(text.split("\n"))],
  [/^pyproject\.toml$/, pyprojectDependencies],
  [/^go\.mod$/, (text) => pairs(text, /^(?:require)?[ \t]+(\S+\.\S+) (v\S+)/gm)],
  [/^Cargo\.toml$/, cargoDependencies],
];

const installScripts: [RegExp, ManifestReader][] = [
  [/^package\.json$/, lifecycleScripts],
  [/^(?:package-lock|npm-shrinkwrap)\.json$/, lockedInstallScripts],
  [/^(?:build\.rs|setup\.py|binding\.gyp|\.pnpmfile\.cjs)$/, (text): NamedValues => (text ? { "This file": "" } : {})],
];

/** New dependencies, and code that will newly run on whoever installs the project. */
export function dependencyNotices(path: string, before: Buffer, after: Buffer): Notice[] {
  const read = (readers: [RegExp, ManifestReader][]): [NamedValues, NamedValues] => {
    const reader = readers.find(([name]) => name.test(posix.basename(path)))?.[1];
    return reader ? [reader(before.toString()), reader(after.toString())] : [{}, {}];
  };
  const [oldDependencies, newDependencies] = read(dependencies);
  const [oldScripts, newScripts] = read(installScripts);
  // The same name from another source is another package.
  const isNew = ([name, source]: [string, string]): boolean =>
    !Object.hasOwn(oldDependencies, name) || (oldDependencies[name] !== source && /[:/]/.test(source));
  return [
    ...Object.entries(newDependencies)
      .filter(isNew)
      .map(([name, source]): Notice => ({ kind: "new-dependency", path, detail: `${name} ${source}`.trim() })),
    ...Object.entries(newScripts)
      .filter(([name, script]) => oldScripts[name] !== script)
      .map(([name, script]): Notice => {
        const detail = `${name} runs when the project is installed or built${script ? `: ${script}` : "."}`;
        return { kind: "install-script", path, detail };
      }),
  ];
}

function pairs(text: string, pattern: RegExp): NamedValues {
  return Object.fromEntries([...text.matchAll(pattern)].map(([, name, value]) => [name, value?.trim()]));
}

function requirements(lines: string[]): NamedValues {
  return pairs(lines.join("\n"), /^([A-Za-z0-9][\w.-]*)([^#;\\\n]*)/gm);
}

function pyprojectDependencies(text: string): NamedValues {
  const manifest = parseToml(text);
  const lists = (...table: string[]): string[] =>
    keysAt(manifest, ...table).flatMap((key) => stringsAt(manifest, ...table, key));
  const poetry = valueAt(manifest, "tool", "poetry");
  const { python: _, ...fromPoetry } = dependencyTables([
    poetry,
    ...keysAt(poetry, "group").map((name) => valueAt(poetry, "group", name)),
  ]);
  return {
    ...fromPoetry,
    ...requirements([
      ...stringsAt(manifest, "project", "dependencies"),
      ...stringsAt(manifest, "build-system", "requires"),
      ...lists("project", "optional-dependencies"),
      ...lists("dependency-groups"),
    ]),
  };
}

function cargoDependencies(text: string): NamedValues {
  const manifest = parseToml(text);
  const targets = keysAt(manifest, "target").map((name) => valueAt(manifest, "target", name));
  return dependencyTables([manifest, valueAt(manifest, "workspace"), ...targets]);
}

function dependencyTables(owners: unknown[]): NamedValues {
  const entries = owners.flatMap((owner) =>
    ["dependencies", "dev-dependencies", "build-dependencies"].flatMap((table) =>
      keysAt(owner, table).map((name) => {
        const value = valueAt(owner, table, name);
        const sources = [value, ...["git", "path", "version"].map((key) => valueAt(value, key))];
        return [name, sources.find((each) => typeof each === "string") ?? ""];
      }),
    ),
  );
  return Object.fromEntries(entries);
}

function lifecycleScripts(text: string): NamedValues {
  const scripts = Object.entries(parsePackageJson(text).scripts);
  return Object.fromEntries(scripts.filter(([name]) => installScriptName.test(name)));
}

function lockedInstallScripts(text: string): NamedValues {
  const packages = valueAt(parseJson(text), "packages");
  const withScript = keysAt(packages).filter(
    (key) => key.includes("node_modules/") && valueAt(packages, key, "hasInstallScript"),
  );
  return Object.fromEntries(withScript.map((key) => [`A script of ${key.split("node_modules/").at(-1)}`, ""]));
}
