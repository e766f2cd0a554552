import { keysAt, parseToml, valueAt } from "../../../util/documents.ts";
import { shellWord } from "../../../util/text.ts";
import type { Project } from "../detector.ts";
import { optionValues } from "../invocations.ts";

/** A project's tox settings, from whichever file holds them. */
export interface Tox {
  /** What every environment inherits. */
  base: ToxSection;
  named: Map<string, ToxSection>;
}

interface ToxSection {
  /** How an override names it. */
  namespace: string;
  commands: string[] | undefined;
  keys: string[];
}

export async function readTox(project: Project): Promise<Tox | null> {
  const pyproject = valueAt(parseToml(await project.text("pyproject.toml")), "tool", "tox");
  const legacy = valueAt(pyproject, "legacy_tox_ini");
  const setupCfg = await project.text("setup.cfg");
  if (project.has("tox.ini")) return fromIni(await project.text("tox.ini"));
  if (setupCfg.includes("[tox:tox]")) return fromIni(setupCfg);
  if (typeof legacy === "string") return fromIni(legacy);
  if (pyproject) return fromToml(pyproject, "tool.tox.");
  return project.has("tox.toml") ? fromToml(parseToml(await project.text("tox.toml")), "") : null;
}

/** The environments that tox's arguments or the script's variables choose. None stands for tox's whole list. */
export function chosenEnvironments(args: string[], script: string): string[] {
  const named = [...optionValues(args, "-e"), ...args.flatMap((word) => /^-e([^=].*)/.exec(word)?.[1] ?? [])];
  const variable = /\bTOX_?ENV=["']?([\w.,-]+)/.exec(script)?.slice(1) ?? [];
  return (named.length > 0 ? named : variable).flatMap((list) => list.split(","));
}

export function toxCommands({ base, named }: Tox, environments: string[]): string[] {
  const withoutCondition = (line: string): string => line.replace(condition, "");
  const inherited = base.commands ?? [];
  if (environments.length === 0 || environments.some((name) => name.includes("$"))) {
    return (base.commands ?? [...named.values()].flatMap(({ commands }) => commands ?? [])).map(withoutCondition);
  }
  return environments.flatMap((name) =>
    (named.get(name)?.commands ?? inherited)
      .flatMap((line) => (line === "{[testenv]commands}" ? inherited : [line]))
      .filter((line) => appliesTo(name, condition.exec(line)?.[1]))
      .map(withoutCondition),
  );
}

/** The variables that make tox 4 and tox 3 pass one more variable on to their commands. */
export function passingOn({ base, named }: Tox, variable: string): Record<string, string> {
  // A section with a list of its own does not inherit one, and an override adds only to a key that is spelled the same.
  const ownKey = ({ keys }: ToxSection): string | undefined => keys.find((key) => /^pass_?env$/.test(key));
  const overrides = [base, ...[...named.values()].filter(ownKey)].map(
    (section) => `${section.namespace}.${ownKey(section) ?? "pass_env"}+=${variable}`,
  );
  return { TOX_OVERRIDE: [...new Set(overrides)].join(";"), TOX_TESTENV_PASSENV: variable };
}

/** As in `py{39,310}-!slow: pytest`. */
const condition = /^([\w.,!{}-]+):\s+/;

function appliesTo(environment: string, factors: string | undefined): boolean {
  const has = (factor: string): boolean =>
    factor.startsWith("!") ? !has(factor.slice(1)) : environment.split("-").includes(factor);
  return factors === undefined || expandBraces(factors).some((choice) => choice.split("-").every(has));
}

const maxNames = 200;

/** `a{1,2},b` stands for `a1`, `a2` and `b`. */
function expandBraces(list: string): string[] {
  return (list.match(/(?:\{[^{}]*\}|[^,{}])+/g) ?? []).flatMap((name) =>
    name
      .split(/\{|\}/)
      .reduce(
        (starts, part) =>
          starts.flatMap((start) => part.split(",").map((end) => start + end.trim())).slice(0, maxNames),
        [""],
      ),
  );
}

function fromIni(text: string): Tox {
  const tox: Tox = { base: { namespace: "testenv", commands: undefined, keys: [] }, named: new Map() };
  const clean = text.replace(/^\uFEFF|\r|^[ \t]*[#;].*/gm, "").replace(/\\\n/g, " ");
  for (const body of clean.split(/^(?=\[)/m)) {
    const [header, names] = /^\[testenv(?::(.+))?\]/.exec(body) ?? [];
    if (!header) continue;
    const keys = [...body.matchAll(/^(\w+) *=/gm)].map(([, key = ""]) => key);
    const lines = /^commands *=(.*(?:\n(?![^ \t\n]).*)*)/m.exec(body)?.[1]?.split("\n");
    const commands = lines?.map((line) => line.trim().replace(/^- */, "")).filter(Boolean);
    if (names === undefined) tox.base = { ...tox.base, commands, keys };
    for (const name of expandBraces(names ?? "")) tox.named.set(name, { namespace: `testenv:${name}`, commands, keys });
  }
  return tox;
}

function fromToml(table: unknown, prefix: string): Tox {
  const section = (...path: string[]): ToxSection => {
    const commands = valueAt(table, ...path, "commands");
    return {
      namespace: prefix + path.join("."),
      commands: Array.isArray(commands) ? commands.filter(Array.isArray).map(tomlCommand) : undefined,
      keys: keysAt(table, ...path),
    };
  };
  const named = new Map(keysAt(table, "env").map((name) => [name, section("env", name)]));
  return { base: section("env_run_base"), named };
}

/** In the form that it would have in an INI file. */
function tomlCommand(words: unknown[]): string {
  const placeholder = (word: unknown): string =>
    valueAt(word, "replace") === "posargs" && keysAt(word, "default").length === 0 ? "{posargs}" : "{other}";
  return words.map((word) => (typeof word === "string" ? shellWord(word) : placeholder(word))).join(" ");
}
