import assert from "node:assert/strict";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { AgentCard, type FailureKind } from "../../orchestrator/model/values.ts";
import type { Adapter } from "../definition.ts";
import { type Attempted, openBench } from "./bench.ts";
import type { ConformanceCase, Scene } from "./case.ts";
import { writeFakeTool } from "./fake-tool.ts";

/** It starts like a flag and holds what a shell would act on, so only an adapter that treats it as data passes. */
const promptLine = `--help $(exit 1) \`false\` it's é, and ends here`;
const prompt = `Conformance prompt\n${promptLine}`;
const model = "conformance-model";
const dummyKey = "conformance-dummy-key";
const file = { path: "conformance.txt", content: "delivered\n" };
const plan = JSON.stringify({ tasks: [{ id: "conformance", title: "Conform", files: [file.path] }] });

export async function works(adapter: Adapter, standIn: ConformanceCase): Promise<void> {
  const { result, changed, card, received, invoked, choosesModel } = await attempt(adapter, standIn, "task");
  assert.equal(result.failure, null, `It failed: ${result.failure?.reason}\n${result.transcript}`);
  assert.ok(AgentCard.safeParse(card).success, "It has no valid card.");
  assert.ok(!JSON.stringify([result, card]).includes(dummyKey), "Its result shows the key.");
  if (standIn.tokens) assert.deepEqual(result.usage.tokens, standIn.tokens);
  if (standIn.delivers === "plan") {
    assert.ok(result.outcome, "It has no outcome.");
    assert.deepEqual(Object.keys(changed), [], "It changed files.");
    return;
  }
  assert.deepEqual(Object.keys(changed), [file.path], "Exactly one file must change, with no strays.");
  assert.ok(changed[file.path]?.startsWith(file.content), "The file has the wrong content.");
  assert.ok((received ?? changed[file.path])?.includes(promptLine), "The tool did not get its prompt.");
  if (choosesModel) assert.ok(invoked.includes(model), "The model is not passed on. Set `choosesModel: false`.");
}

export async function plans(adapter: Adapter, standIn: ConformanceCase): Promise<void> {
  const { result } = await attempt(adapter, standIn, "plan");
  assert.equal(result.failure, null, `It failed: ${result.failure?.reason}\n${result.transcript}`);
  assert.ok(result.answer.includes(plan), `The answer does not hold the plan: ${result.answer}`);
}

export async function fails(adapter: Adapter, standIn: ConformanceCase, kind: FailureKind): Promise<void> {
  const { result } = await attempt(adapter, standIn, "task", kind);
  assert.equal(result.failure?.kind, kind, `It ended otherwise: ${result.failure?.reason}`);
}

interface Observed extends Attempted {
  received: string | undefined;
  /** All that the adapter handed to its process, as JSON. */
  invoked: string;
  choosesModel: boolean;
}

async function attempt(
  adapter: Adapter,
  standIn: ConformanceCase,
  phase: Scene["phase"],
  kind?: FailureKind,
): Promise<Observed> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "divisi-stand-in-")));
  using _removal = { [Symbol.dispose]: () => rmSync(folder, { recursive: true, force: true }) };
  const scene = { phase, file, folder, answer: phase === "plan" ? plan : "Done." };
  const { tool } = standIn;
  const [command = "tool"] = [standIn.settings?.command ?? adapter.command ?? []].flat();
  if (tool) writeFakeTool(join(folder, basename(command)), tool, scene, kind && tool.failures?.[kind]);
  const started = await standIn.setUp?.(scene);
  await using _server = { [Symbol.asyncDispose]: async () => started?.[Symbol.asyncDispose]?.() };

  let invoked = "";
  const watched: Adapter = {
    ...adapter,
    // Once is enough to see that the tool can be asked.
    ...((phase === "plan" || kind) && { versionArgs: null }),
    invoke(call) {
      const invocation = adapter.invoke(call);
      invoked = JSON.stringify(invocation);
      return invocation;
    },
  };
  const keys = (adapter.providers ?? []).flatMap((provider) => provider.keys.map((name) => [name, dummyKey]));
  const settings = { ...standIn.settings, ...started?.settings };
  if (tool) settings.command = join(folder, basename(command));
  await using bench = await openBench({
    adapters: [watched],
    settings: { agents: { [adapter.name]: settings }, mounts: [folder] },
    env: {
      PATH: [folder, dirname(process.execPath), process.env.PATH].join(delimiter),
      ...Object.fromEntries(keys),
      ...standIn.env,
      ...started?.env,
    },
    files: standIn.files,
  });
  const choosesModel = bench.agents.find(adapter.name)?.choosesModel ?? false;
  const task = phase === "plan" ? null : { id: "conformance", title: "Conform", files: [file.path], number: 1 };
  const attempted = await bench.run(adapter.name, { prompt, task, model: choosesModel ? model : null });
  return { ...attempted, received: started?.received?.(), invoked, choosesModel };
}
