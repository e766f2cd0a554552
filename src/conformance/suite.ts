import assert from "node:assert/strict";
import { type Adapter, allTools, type Behaviour } from "../adapters/definition.ts";
import type { Call } from "../adapters/invocation.ts";
import { AgentCard, type FailureKind } from "../orchestrator/core/model/values.ts";
import { attempt, file, mcpTool, model, type ObservedAttempt, plan, promptLine } from "./attempt.ts";
import type { ConformanceCase } from "./case.ts";

/** `run` throws when the adapter does not conform. */
export interface ConformanceCheck {
  name: string;
  run(): Promise<void>;
}

/** What every adapter must pass, through the real launcher. Hand each check to any test framework. */
export function conformanceChecks(adapter: Adapter, standIn: ConformanceCase): ConformanceCheck[] {
  let started: Promise<ObservedAttempt> | undefined;
  const task = (): Promise<ObservedAttempt> => (started ??= attempt(adapter, standIn, { phase: "task" }));

  const delivery: ConformanceCheck = {
    name: standIn.delivers === "plan" ? "delivers a plan and changes nothing" : "gets its prompt and delivers a change",
    run: async () => assertDelivers(await task(), standIn),
  };
  const claims: ConformanceCheck = {
    name: "hands on MCP servers, effort and a role's tools as far as it claims",
    run: async () => assertClaims(await task(), adapter, standIn),
  };
  const planning: ConformanceCheck = {
    name: "answers as a planner",
    run: async () => assertPlans(await attempt(adapter, standIn, { phase: "plan" })),
  };
  const failures = (Object.keys(standIn.tool?.failures ?? {}) as FailureKind[]).map(
    (kind): ConformanceCheck => ({
      name: `tells a failure of kind ${kind}`,
      run: async () => assertFails(await attempt(adapter, standIn, { phase: "task", failing: kind }), kind),
    }),
  );
  return [delivery, claims, ...(adapter.canPlan === false ? [] : [planning]), ...failures];
}

function assertDelivers(task: ObservedAttempt, standIn: ConformanceCase): void {
  const { result, changed, card, choosesModel } = task;
  const { call, generation } = assertSucceeded(task);
  assert.ok(AgentCard.safeParse(card).success, "It has no valid card.");
  const { args, program } = generation.invoke(call);
  const key = call.endpoint?.key;
  assert.ok(!key || !args.join(" ").includes(key), "Its key is in its arguments, which any user of the host can read.");
  if (standIn.tokens) assert.deepEqual(result.usage.tokens, standIn.tokens);
  if (standIn.delivers === "plan") {
    assert.ok(result.outcome, "It has no outcome.");
    assert.deepEqual(Object.keys(changed), [], "It changed files.");
    return;
  }
  assert.deepEqual(Object.keys(changed), [file.path], "Exactly one file must change, with no strays.");
  assert.ok(changed[file.path]?.startsWith(file.content), "The file has the wrong content.");
  assert.ok(receivedText(task).includes(promptLine), "The tool did not get its prompt.");
  if (!choosesModel) return;
  const passed = program === undefined ? given(generation, call) : receivedText(task);
  assert.ok(passed.includes(model), "The model is not passed on. Set `choosesModel: false`.");
}

/**
 * Users are shown `mcp`, `takesEffort` and `withholds`, so none may claim more than the adapter does. For a tool that
 * is started directly, none may claim less either.
 */
async function assertClaims(task: ObservedAttempt, adapter: Adapter, standIn: ConformanceCase): Promise<void> {
  const { call, generation } = assertSucceeded(task);
  const { mcp = false, takesEffort = false, withholds = [] } = generation;
  if (generation.invoke(call).program !== undefined) {
    const arrived = receivedText(task);
    assert.equal(arrived.includes(mcpTool), mcp, "`mcp` is not what reaches its stand-in.");
    if (takesEffort) assert.match(arrived, /\b(low|15)\b/, "It claims `takesEffort`, but none reached its stand-in.");
    if (!withholds.includes("edit")) return;
    const { changed } = await attempt(adapter, standIn, { phase: "task", tools: ["read"] });
    assert.deepEqual(changed, {}, "It claims to withhold `edit`, but changed a file.");
    return;
  }

  const givenWith = (change: Partial<Call>): string => given(generation, { ...call, sandboxed: true, ...change });
  const differs = (change: Partial<Call>, other: Partial<Call>): boolean => givenWith(change) !== givenWith(other);
  const servers = { conformance: { command: "conformance", args: [mcpTool], env: {} } };
  assert.equal(givenWith({ mcpServers: servers }).includes(mcpTool), mcp, "`mcp` is not what `invoke` does.");
  assert.equal(differs({}, { effort: "high", turns: 50 }), takesEffort, "`takesEffort` is not what `invoke` does.");
  const withheld = allTools.filter(
    (tool) =>
      standIn.lacks?.includes(tool) ||
      differs({ tools: allTools.filter((other) => other !== tool) }, { tools: [...allTools] }),
  );
  assert.deepEqual([...withholds].sort(), withheld.sort(), `\`withholds\` must be [${withheld}], as \`invoke\` does.`);
  const limited = givenWith({ tools: ["read"] });
  for (const text of standIn.handsOn ?? []) assert.ok(limited.includes(text), `${text} is missing from:\n${limited}`);
}

function assertPlans(planning: ObservedAttempt): void {
  assertSucceeded(planning);
  assert.ok(planning.result.answer.includes(plan), `The answer does not hold the plan: ${planning.result.answer}`);
}

function assertFails({ result }: ObservedAttempt, kind: FailureKind): void {
  assert.equal(result.failure?.kind, kind, `It ended otherwise: ${result.failure?.reason}`);
}

function assertSucceeded({ result, invoked }: ObservedAttempt): NonNullable<ObservedAttempt["invoked"]> {
  assert.equal(result.failure, null, `It failed: ${result.failure?.reason}\n${result.transcript}`);
  assert.ok(invoked, "It was never invoked.");
  return invoked;
}

/** What the stand-in got. For a bundled program only this counts, since it is handed the whole call. */
function receivedText({ received, changed }: ObservedAttempt): string {
  return received ?? changed[file.path] ?? "";
}

/** All that the adapter gives its process for this call, as text. */
function given(generation: Behaviour, call: Call): string {
  const { args, stdin = "", env = {}, files = {} } = generation.invoke(call);
  return [
    args.join(" "),
    stdin,
    ...Object.entries(env).map(([name, value]) => `${name}=${value}`),
    ...Object.entries({ ...files.home, ...files.tmp }).map(([path, content]) => `${path}: ${content}`),
  ].join("\n");
}
