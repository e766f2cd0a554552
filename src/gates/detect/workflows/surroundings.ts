// The folder, variables and PATH of each statement in a job.
import { posix } from "node:path";
import { parseCommands } from "../parsers/shell.ts";
import { type Resolved, unknownIn } from "./expressions.ts";
import type { Step } from "./read.ts";
import { mentions, runnerVariables, type Statement, variableWord } from "./script.ts";
import type { Meaning } from "./statements.ts";

/** For colour, caches, uploads and the runner's own folders, registries and interpreters, which the sandbox decides. */
const irrelevant =
  /COLOU?R|^(?:CI|TERM|HOME|PATH|GOPROXY|GO111MODULE|RUSTC_WRAPPER|RUSTUP_\w+|CARGO_(?:HOME|NET_RETRY|INCREMENTAL)|UV_(?:SYSTEM_)?PYTHON|RUFF_OUTPUT_FORMAT|(?:SCCACHE|CIBW|ACTIONS|COVERALLS|FORCE_JAVASCRIPT)_\w+|PIP_(?:DISABLE|NO)_\w+|\w+_CACHE_DIR|\w+_VERSION(?:_CHECK)?)$/;
/** Secrets that only raise a rate limit, reach a cache or upload a report. */
const optionalSecret =
  /GITHUB_TOKEN|GH_TOKEN|github\.token|CODECOV|COVERALLS|CODACY|SONAR|TURBO|NX_|GRADLE|DEVELOCITY|CACHE/i;

const isSecret = (name: string): boolean => /^secrets\.|^github\.token$/i.test(name);

/** Follows a job's steps in order. */
export class Surroundings {
  /** What earlier steps wrote to $GITHUB_ENV and $GITHUB_PATH. */
  readonly #job: Pick<Statement, "variables" | "path"> = { variables: {}, path: [] };
  #current: Omit<Statement, "script"> = { folder: "", variables: {}, path: [], pipefail: false };
  #env: Record<string, Resolved> = {};
  /** Variables that earlier steps set to what only a real run knows. */
  readonly #lost = new Set<string>();

  /** `provided` names the variables that Divisi's own services set. */
  constructor(
    private readonly provided: string[],
    private readonly mask: (text: string) => string,
  ) {}

  enter(step: Step): void {
    this.#env = Object.fromEntries(
      Object.entries({ ...step.inheritedEnv, ...step.env }).filter(([name]) => /^\w+$/.test(name)),
    );
    const words = (env: Step["env"]): Record<string, string> =>
      Object.fromEntries(
        Object.entries(env)
          .filter(([name, { unknown }]) => /^[A-Za-z_]\w*$/.test(name) && unknown.length === 0)
          .map(([name, { value }]) => [name, variableWord(this.mask(value))]),
      );
    this.#current = {
      folder: resolveFolder("", step.folder),
      variables: { ...words(step.inheritedEnv), ...this.#job.variables, ...words(step.env) },
      path: this.#job.path,
      pipefail: step.shell === "bash" || /pipefail/.test(step.shell),
    };
  }

  /** For this step and all later ones. */
  provide({ variables = {}, path = [] }: Partial<Pick<Statement, "variables" | "path">>): void {
    for (const target of [this.#job, this.#current]) {
      target.variables = { ...target.variables, ...variables };
      target.path = [...new Set([...path, ...target.path])];
    }
  }

  /** Takes in a statement that only changes the surroundings. False for any other. */
  absorb(script: string): boolean {
    const current = this.#current;
    const [, written, target] = /^echo (.+?) *>> *"?\$\{?GITHUB_(ENV|PATH)\}?"?$/.exec(script) ?? [];
    const [, exported, word] = /^(?:export )?(\w+)=((?:"[^"]*"|'[^']*'|[^\s"';|&])*)$/.exec(script) ?? [];
    const [program, argument = "", ...rest] = parseCommands(script)[0]?.words ?? [];
    const isAlone = parseCommands(script).length === 1 && rest.length === 0;
    if (written) this.#write(target === "PATH", written);
    else if (exported) current.variables = { ...current.variables, [exported]: word || "''" };
    else if (program === "set" && parseCommands(script).length === 1) current.pipefail ||= script.includes("pipefail");
    else if (program === "cd" && isAlone) current.folder = resolveFolder(current.folder, argument);
    else if (/^(?:source|\.)$/.test(program ?? "") && isAlone && argument.endsWith("/bin/activate")) {
      const venv = fromRoot(current.folder, argument.replace(/\/bin\/activate$/, ""));
      current.variables = { ...current.variables, VIRTUAL_ENV: `"${venv}"` };
      current.path = [`${venv}/bin`, ...current.path];
    } else {
      for (const [, name = ""] of script.includes("GITHUB_ENV") ? script.matchAll(/\b(\w+)(?:=|<<)/g) : [])
        this.#lost.add(name);
      return false;
    }
    return true;
  }

  #write(isPath: boolean, argument: string): void {
    const text = parseCommands(`echo ${argument}`)[0]?.words.slice(1).join(" ") ?? "";
    const [, name = "", value = ""] = isPath ? ["", "", text] : (/^(\w+)=(.*)$/.exec(text) ?? []);
    const expanded = value.replace(/\$\(pwd\)|\$\{?PWD\b\}?/g, fromRoot(this.#current.folder, ""));
    // A variable's earlier value is filled in, since a gate sets each variable once.
    const earlier = `"${this.#current.variables[name] ?? `"$${name}"`}"`;
    if (/["`\\]|\$\{\{|\$\((?!go env )/.test(expanded) || (!isPath && !name)) this.#lost.add(name);
    else if (isPath) this.#job.path = [fromRoot("", expanded), ...this.#job.path];
    else if (argument.startsWith("'") || !expanded.includes("$")) this.#job.variables[name] = variableWord(expanded);
    else
      this.#job.variables[name] =
        `"${expanded.replace(new RegExp(`\\$(?:${name}\\b|\\{${name}\\})`, "g"), () => earlier)}"`;
  }

  statement(script: string): Statement {
    const kept = Object.entries(this.#current.variables).filter(
      ([name, word]) => !this.provided.includes(name) && (!irrelevant.test(name) || mentions(script + word, name)),
    );
    // Without it, `check | tee log` could never fail.
    const pipefail = this.#current.pipefail || /\| *tee\b/.test(script);
    // Filled in, so that `$CARGO test` can be recognised.
    const plain = (use: string, bare?: string, braced?: string): string =>
      /^[\w./=:@+-]+$/.exec(this.#current.variables[bare ?? braced ?? ""] ?? "")?.[0] ?? use;
    const filled = /['\\\n;]/.test(script) ? script : script.replace(/\$(?:(\w+)|\{(\w+)\})/g, plain);
    return { ...this.#current, script: filled, pipefail, variables: Object.fromEntries(kept) };
  }

  /** Why the statement cannot run outside GitHub, as far as its surroundings go. */
  reasonAgainst({ script, folder, variables }: Statement, { kind, role }: Meaning, step: Step): string | undefined {
    const text = [script, folder, ...Object.values(variables)].join(" ");
    const entries = Object.entries(this.#env);
    // Installs and linters do without the variables that they do not name. Tests may need a secret, and an unknown
    // program whatever its own step gives it.
    const isOpaque = kind === "check" && role === "other";
    const mayNeed =
      isOpaque || (kind === "check" && role === "test") ? entries.flatMap(([, { unknown }]) => unknown) : [];
    const unknown = [
      ...unknownIn(text),
      ...entries.flatMap(([name, { unknown }]) =>
        mentions(text, name) || (isOpaque && name in step.env) ? unknown : [],
      ),
    ];
    if ([...unknown, ...mayNeed.filter((name) => !optionalSecret.test(name))].some(isSecret))
      return "it needs a secret";

    const fromRunner = (text.match(/(?<=\$\{?)(?:GITHUB|RUNNER)_\w+/g) ?? []).filter(
      (name) => !(name in runnerVariables),
    );
    if (unknown.length + fromRunner.length > 0 || [...this.#lost].some((name) => name && mentions(text, name))) {
      return "it uses a value that only a run on GitHub has";
    }
    if (/^(?:\.\.\/|\/|~)|\$/.test(folder)) return "it runs outside the checkout";
    return /^(?:$|(?:ba)?sh\b)/.test(step.shell) ? undefined : `it is written for ${step.shell.split(" ")[0]}`;
  }
}

function resolveFolder(from: string, to: string): string {
  const inWorkspace = to.replace(/^\$\{?GITHUB_WORKSPACE\}?/, ".");
  const folder = posix
    .join(inWorkspace === to && !/^[/~]/.test(to) ? from : "", inWorkspace, "/")
    .replace(/^\/$/, to ? "/" : "");
  return folder === "./" ? "" : folder;
}

/** A path that holds in any folder, as text for double quotes. */
function fromRoot(folder: string, path: string): string {
  if (/^[$/~]/.test(path)) return path.replace(/^~/, "$HOME");
  return posix.join("$GITHUB_WORKSPACE", folder, path, ".").replace(/\/$/, "");
}
