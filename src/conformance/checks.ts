import assert from "node:assert/strict";
import { type Adapter, allTools, type Behaviour } from "../adapters/definition.ts";
import type { Call } from "../adapters/invocation.ts";
import { AgentCard, type FailureKind } from "../orchestrator/core/model/values.ts";
import { attempt, file, mcpTool, model, type Observed, plan, promptLine } from "./attempt.ts";
import type { ConformanceCase } from "./case.ts";

export { attempt };

export function works(task: Observed, standIn: ConformanceCase): void {
  const { result, changed, card, choosesModel } = task;
  const { call, generation } = succeeded(task);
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
  assert.ok(arrivedIn(task).includes(promptLine), "The tool did not get its prompt.");
  if (!choosesModel) return;
  const passed = program === undefined ? given(generation, call) : arrivedIn(task);
  assert.ok(passed.includes(model), "The model is not passed on. Set `choosesModel: false`.");
}

/** `mcp`, `takesEffort` and `withholds` are what users are told, so none may say more than is done. Of a tool that is started
 * directly, none may say less either. */
export async function keepsClaims(task: Observed, adapter: Adapter, standIn: ConformanceCase): Promise<void> {
  const { call, generation } = succeeded(task);
  const { mcp = false, takesEffort = false, withholds = [] } = generation;
  if (generation.invoke(call).program !== undefined) {
    const arrived = arrivedIn(task);
    assert.equal(arrived.includes(mcpTool), mcp, "`mcp` is not what reaches its stand-in.");
    if (takesEffort) assert.match(arrived, /\b(low|15)\b/, "It claims `takesEffort`, but none reached its stand-in.");
    if (!withholds.includes("edit")) return;
    const { changed } = await attempt(adapter, standIn, { phase: "task", tools: ["read"] });
    assert.deepEqual(changed, {}, "It claims to withhold `edit`, but changed a file.");
    return;
  }

  const givenWith = (change: Partial<Call>): string => given(generation, { ...call, sandboxed: true, ...change });
  const heeds = (change: Partial<Call>, other: Partial<Call>): boolean => givenWith(change) !== givenWith(other);
  const servers = { conformance: { command: "conformance", args: [mcpTool], env: {} } };
  assert.equal(givenWith({ mcpServers: servers }).includes(mcpTool), mcp, "`mcp` is not what `invoke` does.");
  assert.equal(heeds({}, { effort: "high", turns: 50 }), takesEffort, "`takesEffort` is not what `invoke` does.");
  const withheld = allTools.filter(
    (tool) =>
      standIn.lacks?.includes(tool) ||
      heeds({ tools: allTools.filter((other) => other !== tool) }, { tools: [...allTools] }),
  );
  assert.deepEqual([...withholds].sort(), withheld.sort(), `\`withholds\` must be [${withheld}], as \`invoke\` does.`);
  const limited = givenWith({ tools: ["read"] });
  for (const text of standIn.handsOn ?? []) assert.ok(limited.includes(text), `${text} is missing from:\n${limited}`);
}

export function plans(planning: Observed): void {
  succeeded(planning);
  assert.ok(planning.result.answer.includes(plan), `The answer does not hold the plan: ${planning.result.answer}`);
}

export function fails({ result }: Observed, kind: FailureKind): void {
  assert.equal(result.failure?.kind, kind, `It ended otherwise: ${result.failure?.reason}`);
}

function succeeded({ result, invoked }: Observed): NonNullable<Observed["invoked"]> {
  assert.equal(result.failure, null, `It failed: ${result.failure?.reason}\n${result.transcript}`);
  assert.ok(invoked, "It was never invoked.");
  return invoked;
}

/** What the stand-in got. For a bundled program only this counts, since it is handed the whole call. */
function arrivedIn({ received, changed }: Observed): string {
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
