// How each Node test runner is made to leave a report, from inside its own process. None changes what it prints for a pipe.
import diagnostics from "node:diagnostics_channel";
import type { EventEmitter } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { TestResult } from "../test-results.ts";

interface Run {
  /** The real path of the process's main file. */
  entry: string;
  /** A path for a report, to which the runner adds its format as an extension. */
  newReport(): string;
  enterTests(): void;
}

interface Runner {
  /** Its main file, below `node_modules`. */
  bin: RegExp;
  /** A file that imports this package runs its tests by itself. */
  library?: string;
  /** It may start itself again in a second process, so it calls `enterTests` only when its tests begin. */
  restarts?: boolean;
  attach(run: Run): void;
}

export const runners: Runner[] = [
  { bin: /^(?:jest(?:-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/, attach: jest },
  { bin: /^vitest\/vitest\.mjs$/, attach: vitest },
  { bin: /^mocha\/(?:bin\/_?mocha|lib\/cli\/cli)(?:\.c?js)?$/, restarts: true, attach: mocha },
  { bin: /^ava\/(?:entrypoints\/)?cli\.m?js$/, attach: ava },
  { bin: /^tap\/(?:bin|dist\/\w+)\/run\.m?js$/, attach: tap },
  { bin: /^tape\/bin\/tape$/, library: "tape", attach: tape },
  { bin: /^uvu\/bin\.js$/, library: "uvu", attach: uvu },
  { bin: /^jasmine\/bin\/jasmine\.js$/, attach: jasmine },
];

// Taken now, since tests replace them with mocks.
const write = writeFileSync;
const { stringify } = JSON;

function hasArgument(pattern: RegExp): boolean {
  return process.argv.slice(2).some((word) => pattern.test(word));
}

function addArguments(...words: string[]): void {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

/** Writes the results as the process ends. A runner that fails with no failed test has crashed or could not load one. */
function reportAtExit(run: Run, runner: string, results: () => TestResult[]): void {
  const path = `${run.newReport()}.results`;
  process.on("exit", (code) => {
    const tests = results();
    const crashed = code !== 0 && !tests.some(({ status }) => status === "failed");
    write(path, stringify(crashed ? [...tests, { name: runner, status: "failed", whole: true }] : tests));
  });
}

function describeError(error: unknown): string | undefined {
  const { stack, message = "" } = Object(error) as Partial<Error>;
  return error ? `${stack?.includes(message) ? stack : `${message}\n${stack ?? ""}`}` : undefined;
}

/** Calls `listener` for the events of every instance of a class. */
function onEvents<T extends EventEmitter>(
  prototype: T,
  listener: (from: T, event: unknown, ...args: never[]) => void,
): void {
  const { emit } = prototype;
  prototype.emit = function (this: T, event: string | symbol, ...args: unknown[]): boolean {
    listener(this, event, ...(args as never[]));
    return emit.call(this, event, ...args);
  };
}

function jest(run: Run): void {
  if (hasArgument(/^--(?:json|output-?file|list-?tests|show-?config)/i)) return;
  const noBail = hasArgument(/^(?:--bail|-b$)/) ? [] : ["--bail=0"];
  addArguments("--json", "--testLocationInResults", `--outputFile=${run.newReport()}.jest-json`, ...noBail);
}

function vitest(run: Run): void {
  if (hasArgument(/^(?:bench|list|init|typecheck|json|--reporters?=json|--output-?file(?:\.json)?(?:=.*)?)$/i)) return;
  const isEarly = /"version": *"0\./.test(readFileSync(join(run.entry, "../package.json"), "utf8"));
  addArguments(
    ...(hasArgument(/^--reporter/) ? [] : ["--reporter=default"]),
    "--reporter=json",
    `--outputFile.json=${run.newReport()}.jest-json`,
    ...(isEarly || hasArgument(/^--bail/) ? [] : ["--bail=0"]),
  );
}

function tap(run: Run): void {
  if (hasArgument(/^(?:-o|--output-file|(?:build|config|help|list|plugin|repl|replay|report|versions?)$)/)) return;
  addArguments(`--output-file=${run.newReport()}.node-tap`);
}

interface MochaTest {
  type: string;
  title: string;
  file?: string;
  titlePath(): string[];
  /** The results of a parallel worker have only some of the methods. */
  currentRetry?(): number;
}

function mocha(run: Run): void {
  const { Runner, Suite } = createRequire(run.entry)(run.entry.replace(/(.*\/node_modules\/mocha)\/.*/, "$1"));
  const statuses: Record<string, TestResult["status"]> = { pass: "passed", fail: "failed", pending: "skipped" };
  const tests: TestResult[] = [];
  const { bail } = Suite.prototype;
  Suite.prototype.bail = function (...args: boolean[]): unknown {
    return bail.call(this, ...args.map(() => false));
  };
  let outermost: EventEmitter | undefined;
  onEvents(Runner.prototype as EventEmitter, (runner, event, test: MochaTest, error: unknown) => {
    // A test may run a Mocha of its own.
    if (event === "start" && !outermost) {
      outermost = runner;
      run.enterTests();
      reportAtExit(run, "mocha", () => tests);
    }
    const status = statuses[String(event)];
    if (!status || runner !== outermost) return;
    const { title, file, type } = test;
    const name = test.titlePath().join(" > ");
    const whole = type === "hook" || undefined;
    const flaky = (status === "passed" && (test.currentRetry?.() ?? 0) > 0) || undefined;
    tests.push({ name, title, file, status, message: describeError(error), whole, flaky });
  });
}

interface AvaEvent {
  type: string;
  title?: string;
  skip?: boolean;
  todo?: boolean;
  err?: unknown;
  /** AVA adds it once it has received the event. */
  testFile: string;
}

/** AVA has no custom reporters, so this listens to what its workers tell it. */
function ava(run: Run): void {
  const events: AvaEvent[] = [];
  const listen = (worker: EventEmitter): void =>
    onEvents(worker, (_, event, message?: { ava?: AvaEvent }) => {
      if (event === "message" && message?.ava) events.push(message.ava);
    });
  process.on("worker", listen);
  diagnostics.subscribe("child_process", (started) => listen((started as { process: EventEmitter }).process));
  reportAtExit(run, "ava", () => {
    const tests = new Map<string, TestResult>();
    for (const { type, title, skip, todo, err, testFile: file } of events) {
      const name = title ?? file;
      const set = (result: Omit<TestResult, "name">): unknown =>
        tests.set(`${file}\n${name}`, { name, file, ...result });
      // A test that was selected and has no result timed out.
      if (type === "selected-test") set({ status: skip || todo ? "skipped" : "failed" });
      else if (type === "test-passed") set({ status: "passed" });
      else if (type === "test-failed") set({ status: "failed", message: describeError(err) });
      else if (/^(?:hook-failed|uncaught-exception)$/.test(type)) {
        set({ status: "failed", message: describeError(err), whole: true });
      }
    }
    return [...tests.values()];
  });
}

type TapeTest = EventEmitter & { name: string; _skip: boolean; _todo: boolean };
/** A comment comes as a string in place of one. */
type TapeAssertion = { ok: boolean; name: string; todo?: boolean; skip?: boolean; error?: unknown };

/** Its TAP has a line for each assertion, and names the tests only in comments. */
function tape(run: Run): void {
  const tests = new Map<TapeTest, TestResult>();
  const parents = new Map<TapeTest, TapeTest>();
  const unfinished = new Set<TapeTest>();
  const { Test } = createRequire(run.entry)("tape");
  onEvents(Test.prototype as TapeTest, (test, event, detail: TapeTest & TapeAssertion) => {
    const result = tests.get(test);
    if (event === "test") parents.set(detail, test);
    else if (event === "end") unfinished.delete(test);
    else if (event === "prerun") {
      const parent = tests.get(parents.get(test) ?? test);
      const name = parent ? `${parent.name} > ${test.name}` : test.name;
      tests.set(test, { name, title: test.name, status: test._skip || test._todo ? "skipped" : "passed" });
      unfinished.add(test);
    } else if (event === "result" && result && isFailure(detail)) {
      Object.assign(result, { status: "failed", message: result.message ?? describeError(detail.error) });
    }
  });
  reportAtExit(run, "tape", () =>
    [...tests].flatMap(([test, result]) => (unfinished.has(test) && result.status === "passed" ? [] : [result])),
  );
}

function isFailure(assertion: TapeAssertion | string): boolean {
  return typeof assertion === "object" && !assertion.ok && !assertion.todo && !assertion.skip;
}

interface UvuTest {
  name: string;
  handler(state: unknown): unknown;
}

/** uvu never names a test that passes, and has no hook. It binds each suite to a function named `runner`. */
function uvu(run: Run): void {
  const results: TestResult[] = [];
  const shared = globalThis as { UVU_QUEUE?: unknown[][]; UVU_INDEX?: number };
  const watch = (test: UvuTest, scope: unknown[]): void => {
    const { handler, name: title } = test;
    const name = [...scope, title].filter((part) => part && typeof part === "string").join(" > ");
    test.handler = async (state): Promise<void> => {
      const result: TestResult = { name, title, status: "failed" };
      results.push(result);
      try {
        await handler.call(test, state);
        result.status = "passed";
      } catch (error) {
        result.message = describeError(error);
        throw error;
      }
    };
  };
  const { bind } = Function.prototype;
  Function.prototype.bind = function (
    this: () => void,
    ...args: [unknown, { tests?: UvuTest[]; only: UvuTest[] }?, string?]
  ): unknown {
    const [, suite, name] = args;
    if (this.name === "runner" && Array.isArray(suite?.tests)) {
      const file = shared.UVU_QUEUE?.[shared.UVU_INDEX ?? 0]?.[0];
      for (const test of [...suite.tests, ...suite.only]) watch(test, [file, name]);
    }
    return Reflect.apply(bind, this, args);
  };
  reportAtExit(run, "uvu", () => results);
}

interface JasmineSpec {
  fullName: string;
  description: string;
  status: string;
  failedExpectations: unknown[];
}

function jasmine(run: Run): void {
  const { prototype } = createRequire(run.entry)("../lib/jasmine.js");
  const { execute } = prototype;
  const tests: TestResult[] = [];
  const specDone = ({ fullName: name, description: title, status, failedExpectations }: JasmineSpec): void => {
    const message = describeError(failedExpectations[0]);
    tests.push({ name, title, status: status === "passed" || status === "failed" ? status : "skipped", message });
  };
  prototype.execute = function (...args: unknown[]): unknown {
    this.env.addReporter({ specDone });
    return execute.apply(this, args);
  };
  reportAtExit(run, "jasmine", () => tests);
}
