// GitHub's `${{ }}` expressions, as they would come out for an ordinary pull request on a Linux runner.
import { data, Evaluator, type Expr, Lexer, Parser, wellKnownFunctions } from "@actions/expressions";
import { Grouping, Logical, Unary } from "@actions/expressions/ast";
import type { FunctionDefinition } from "@actions/expressions/funcs/info";

export interface Resolved<Value = string> {
  value: Value;
  /** What it read that only a real run knows, such as `secrets.TOKEN`. */
  unknown: string[];
}

export interface Scope {
  matrix: Record<string, unknown>;
  env: Record<string, Resolved>;
  inputs: Record<string, Resolved<unknown>>;
}

const expression = /\$\{\{((?:(?!\$\{\{).)+?)\}\}/gs;
const maxValueLength = 8192;

/** An expression that only a real run could settle stays in the text, in a form that `unknownIn` finds. */
export function interpolate(text: string, scope: Scope): Resolved {
  const unknown: string[] = [];
  const value = text.replace(expression, (_, source: string) => {
    const node = parse(source);
    const result = evaluate(node, scope);
    const text = result.value.coerceString();
    // As in `secrets.TOKEN || 'dummy'`.
    const hasDefault = node instanceof Logical && node.operator.lexeme === "||" && text !== "";
    if (result.unknown.length === 0 || hasDefault) return text;
    unknown.push(...result.unknown);
    return `\${{${result.unknown[0]?.replace(/[^\w.-]/g, "")}}}`;
  });
  return { value, unknown: [...new Set(unknown)] };
}

export function unknownIn(text: string): string[] {
  return [...text.matchAll(expression)].map(([, name = ""]) => name);
}

/** Interpolates every text in a YAML value. A text that is one expression keeps the type of its result. */
export function resolveValue(value: unknown, scope: Scope): Resolved<unknown> {
  const unknown: string[] = [];
  const resolved = JSON.parse(JSON.stringify(value ?? null), (_, item: unknown) => {
    if (typeof item !== "string") return item;
    const source = soleExpression(item);
    const result = source === undefined ? interpolate(item, scope) : evaluate(parse(source), scope);
    unknown.push(...result.unknown);
    return typeof result.value === "string" ? result.value : toPlain(result.value);
  });
  return { value: resolved, unknown };
}

/** Undefined when only a real run could tell. */
export function holds(condition: string, scope: Scope): boolean | undefined {
  const source = soleExpression(condition) ?? condition;
  // With text around an expression, GitHub takes the whole for a string.
  return source.includes("${{") || truth(parse(source), scope);
}

function soleExpression(text: string): string | undefined {
  const [first] = text.matchAll(expression);
  return first?.[0] === text.trim() ? first[1] : undefined;
}

/** Three-valued, so that `unknown && false` is still false. */
function truth(node: Expr | undefined, scope: Scope): boolean | undefined {
  if (node instanceof Grouping) return truth(node.group, scope);
  if (node instanceof Unary) {
    const inner = truth(node.expr, scope);
    return inner === undefined ? undefined : !inner;
  }
  if (node instanceof Logical) {
    const decisive = node.operator.lexeme === "||";
    const values = node.args.map((argument) => truth(argument, scope));
    if (values.includes(decisive)) return decisive;
    return values.includes(undefined) ? undefined : !decisive;
  }
  const { value, unknown } = evaluate(node, scope);
  return unknown.length > 0 ? undefined : Boolean(toPlain(value));
}

const constant = (name: string, value: data.ExpressionData): FunctionDefinition => ({
  name,
  minArgs: 0,
  maxArgs: 255,
  call: (): data.ExpressionData => value,
});

const runnerFunctions = [
  constant("always", new data.BooleanData(true)),
  constant("success", new data.BooleanData(true)),
  constant("failure", new data.BooleanData(false)),
  constant("cancelled", new data.BooleanData(false)),
  constant("hashfiles", new data.StringData("hash")),
];

/** Nested calls of `format` or `toJSON` could otherwise double a text at each level. */
const functions = new Map(
  [...Object.values(wellKnownFunctions), ...runnerFunctions].map((definition): [string, FunctionDefinition] => [
    definition.name.toLowerCase(),
    { ...definition, call: (...args: data.ExpressionData[]): data.ExpressionData => bounded(definition.call(...args)) },
  ]),
);

function bounded(value: data.ExpressionData): data.ExpressionData {
  if (value.coerceString().length > maxValueLength) throw new Error("The value is too long.");
  return value;
}

/** What is true of any pull request. `*` stands for every key, and what is not listed is unknown. */
const facts = {
  github: {
    event_name: "pull_request",
    ref: "refs/pull/1/merge",
    ref_name: "1/merge",
    ref_type: "branch",
    head_ref: "divisi",
    actor: "divisi",
    workspace: "$GITHUB_WORKSPACE",
    event: {
      action: "synchronize",
      inputs: null,
      schedule: null,
      head_commit: null,
      repository: { fork: false },
      pull_request: { draft: false, merged: false, labels: [], user: { login: "divisi" } },
    },
  },
  runner: { os: "Linux", arch: "X64", temp: "$RUNNER_TEMP", debug: "" },
  strategy: { "job-index": 0, "job-total": 1 },
  job: { status: "success" },
  needs: { "*": { result: "success" } },
  steps: { "*": { outcome: "success", conclusion: "success", outputs: { "cache-hit": "" } } },
  secrets: {},
  vars: null,
};

function parse(source: string): Expr | undefined {
  try {
    const contexts = [...Object.keys(facts), "matrix", "env", "inputs"];
    return new Parser(new Lexer(source).lex().tokens, contexts, runnerFunctions).parse();
  } catch {
    return undefined;
  }
}

function evaluate(node: Expr | undefined, scope: Scope): Resolved<data.ExpressionData> {
  const unknown: string[] = [];
  const context = new data.Dictionary(
    { key: "matrix", value: toData(scope.matrix) },
    { key: "env", value: new ResolvedValues(scope.env, unknown) },
    { key: "inputs", value: new ResolvedValues(scope.inputs, unknown) },
    ...Object.entries(facts).map(([key, known]) => ({ key, value: partlyKnown(key, known, unknown) })),
  );
  try {
    if (node) return { value: bounded(new Evaluator(node, context, functions).evaluate()), unknown };
  } catch {
    // Such as `fromJSON` of what is unknown.
  }
  return { value: new data.Null(), unknown: [...unknown, "expression"] };
}

function partlyKnown(path: string, known: unknown, unknown: string[]): data.ExpressionData {
  const isTable = typeof known === "object" && known !== null && !Array.isArray(known);
  return isTable ? new PartlyKnown(path, new Map(Object.entries(known)), unknown) : toData(known);
}

/** Notes each key that it is asked for and does not know. */
class PartlyKnown extends data.Dictionary {
  constructor(
    private readonly path: string,
    private readonly known: Map<string, unknown>,
    private readonly unknown: string[],
  ) {
    super();
  }

  override get(key: string): data.ExpressionData | undefined {
    const name = [key.toLowerCase(), "*"].find((candidate) => this.known.has(candidate));
    if (name) return partlyKnown(`${this.path}.${key}`, this.known.get(name), this.unknown);
    this.unknown.push(`${this.path}.${key}`);
    return undefined;
  }
}

/** Passes on what each value that is read did not know. */
class ResolvedValues extends data.Dictionary {
  constructor(
    private readonly entries: Record<string, Resolved<unknown>>,
    private readonly unknown: string[],
  ) {
    super();
  }

  override get(key: string): data.ExpressionData | undefined {
    const [, entry] = Object.entries(this.entries).find(([name]) => name.toLowerCase() === key.toLowerCase()) ?? [];
    this.unknown.push(...(entry?.unknown ?? []));
    return entry && toData(entry.value);
  }
}

function toData(value: unknown): data.ExpressionData {
  return JSON.parse(JSON.stringify(value ?? null), data.reviver);
}

function toPlain(value: data.ExpressionData): unknown {
  return JSON.parse(JSON.stringify(value, data.replacer));
}
