import { posix } from "node:path";
import { commandsRun, type ReachedCommand, readMakeRun } from "../../detect/commands.ts";
import type { Project } from "../../detect/detector.ts";
import { expandVariables, type Makefile, makeProgram } from "../../detect/parsers/makefile.ts";
import { programAndArgs, stripWrappers } from "../../detect/parsers/shell.ts";

/** A command that a gate runs, directly or through scripts. */
export interface Step extends ReachedCommand {
  text: string;
  /** A `check` is a linter or the like, and an `assertion` is a shell's `[`, `grep` or `diff`. */
  kind: "test" | "check" | "assertion" | "message" | "other";
  tool: string;
  args: string[];
  /** The program of the repository's own that it runs, other than a shell script. */
  file?: string;
  /** Set on the step that stands for a target of make. */
  target?: MakeTarget;
}

/** What decides how much of a target's recipe runs. */
interface MakeTarget {
  /** How many conditionals enclose its lines. */
  conditions: number;
  /** The variables that it uses which have a value, and those that are empty or that the target sets again. */
  variables: string[];
  voidVariables: string[];
}

const testTool =
  /(?<=^|[ /])(?:vitest|jest|_?mocha|ava|tape?|uvu|jasmine|pytest|unittest|rspec|ctest|bats|phpunit|--test|(?:p?npm|yarn|go|cargo|bun|deno|dotnet|mvnw?|gradlew?) (?:test|nextest|verify|check))(?= |$)/;
const checkTool =
  /(?<=^|[ /])(?:(?!-)[\w-]*(?:lint|check|fmt|tsc)|prettier|biome|xo|standard|knip|attw|ruff(?: format)?|flake8|mypy|pyright|black|isort|pre-commit|tox|rubocop|go vet|cargo clippy|node --check)(?= |$)/;
const plumbing = /^(?:rm|rimraf|mkdir|cp|mv|cat|for|export|which|command|cc|gcc|git|pip3?)$|^(?:install|add|i)$/;
const interpreter = /^(?:(?:ba|z|da)?sh|source|\.|node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl)$/;
/** Distinguishes a script that checks the code from code that a gate checks by running it. */
export const gateScript =
  /(?:^|[/._-])(?:tests?|specs?|check\w*|lint\w*|verify|validate|gates?|ci|run\w*|smoke|e2e|scripts?|tools?|hack)(?:[/._-]|$)/i;
/** What decides how make runs a recipe, though the recipe never names it. */
const makeVariables = ["SHELL", ".SHELLFLAGS", "MAKEFLAGS", "PATH", "NODE_OPTIONS", "PYTEST_ADDOPTS", "GOFLAGS"];

export async function stepsOf(run: string, project: Project): Promise<Step[]> {
  const steps: Step[] = [];
  for (const command of await commandsRun(run, project)) {
    if (isUnderTest(command)) continue;
    steps.push(classify(command, project));
    const [program = "", ...args] = programAndArgs(command.words);
    if (makeProgram.test(program)) steps.push(...(await makeSettings(command, args, project)));
  }
  return steps;
}

/** The shell code under test, and make's recipes for files, are what ordinary tasks change. */
function isUnderTest({ source, isPiped }: ReachedCommand): boolean {
  if (!source) return false;
  if (source.name) return !source.path.endsWith("package.json") && /[./]/.test(source.name);
  return !gateScript.test(source.path) && (isPiped || /^(?:src|lib|bin)\//.test(source.path));
}

function classify(command: ReachedCommand, project: Project): Step {
  const text = command.words.join(" ");
  const [program = "", ...args] = programAndArgs(command.words);
  const step: Step = { ...command, text, kind: "other", tool: program, args };
  if (/^(?:echo|printf)$/.test(program)) return /[>`]|\$\(/.test(text) ? step : { ...step, kind: "message" };
  if (command.hasScripts || plumbing.test(program) || plumbing.test(args[0] ?? "")) return step;
  if (/^(?:\[\[?|test|grep|diff|cmp|assert\w*)$/.test(program)) return { ...step, kind: "assertion" };

  const named = fileRunBy(command.words)?.replace(/^\$\{?GITHUB_WORKSPACE\}?\//, "");
  const file = named && [posix.join(command.folder, named), named].find((path) => project.has(path));
  if (named && file) {
    const kind = /test|spec/i.test(file) ? "test" : /check|lint|verify|validate/i.test(file) ? "check" : "other";
    return { ...step, kind, tool: file, file, args: [named] };
  }
  const line = [program, ...args].join(" ");
  const test = testTool.exec(line);
  const match = test ?? checkTool.exec(line);
  if (!match) return step;
  const rest = args.slice(line.slice(0, match.index + match[0].length).split(" ").length - 1);
  return { ...step, kind: test ? "test" : "check", tool: match[0], args: rest };
}

function fileRunBy(words: string[]): string | undefined {
  const [program = "", ...args] = stripWrappers(words);
  if (!interpreter.test(posix.basename(program))) return program.includes("/") ? program : undefined;
  // With these, a file is only checked, or is one of a runner's tests.
  if (args.some((arg) => /^(?:--check|--test|test|-[cmn])$/.test(arg))) return undefined;
  return args.find(
    (arg, at) => /^[^-].*[./]/.test(arg) && !/^(?:-r|--require|--import|--loader)$/.test(args[at - 1] ?? ""),
  );
}

/** All of a makefile that bears on its recipes, as steps, so that it is compared like them. */
async function makeSettings(call: ReachedCommand, args: string[], project: Project): Promise<Step[]> {
  const { path, makefile, targets } = await readMakeRun(args, call.folder, project);
  const { rules, variables, conditions } = makefile;
  const setting = (name: string, text: string, target?: MakeTarget): Step[] => {
    const words = text.split(/\s+/).filter(Boolean);
    return [{ ...call, source: { path, name }, words, text, kind: "other", tool: "make", args: [], target }];
  };
  const outline = (name: string): string =>
    [...(conditions.get(name) ?? []), `${name}:`, ...(rules.get(name)?.prerequisites ?? [])].join(" ");
  return [
    ...makeVariables.flatMap((name) => (variables.has(name) ? setting(name, `${name}=${variables.get(name)}`) : [])),
    ...[".IGNORE", ...targets]
      .filter((name) => rules.has(name) && !/.[./]/.test(name))
      .flatMap((name) => setting(name, expandVariables(outline(name), makefile), readTarget(name, makefile))),
  ];
}

function readTarget(name: string, { rules, variables, conditions }: Makefile): MakeTarget {
  const { recipe = [], prerequisites = [] } = rules.get(name) ?? {};
  const used = [...recipe.join("\n").matchAll(/\$[({](\w+)[)}]/g)].map(([, variable = ""]) => variable);
  // `unit: TESTS = a.js` is parsed as prerequisites.
  const setAgain = [...prerequisites.join(" ").matchAll(/(\w+) *:?=/g)].map(([, variable]) => variable);
  const isVoid = (variable: string): boolean => !variables.get(variable) || setAgain.includes(variable);
  return {
    conditions: conditions.get(name)?.size ?? 0,
    variables: used.filter((variable) => !isVoid(variable)),
    voidVariables: used.filter(isVoid),
  };
}

export function stepKey({ folder, words, isFatal }: Step): string {
  return JSON.stringify([folder, words, isFatal]);
}

/** Names the script, target or file that holds a step, and the gate that runs it. */
export function describeEdit({ source }: Pick<Step, "source">, gate: string): string {
  const file = source ? `\`${source.path}\`` : "a script";
  const name = source?.name ? `${source.path.endsWith("package.json") ? "the script " : ""}\`${source.name}\` in ` : "";
  return `It changes ${name}${file}, which the gate \`${gate}\` runs`;
}
