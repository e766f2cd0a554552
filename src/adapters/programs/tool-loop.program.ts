// Divisi's own agent: it asks the model and runs the tools that it calls, until it calls none.
import { shortened, type Turn } from "./lib/history.ts";
import { Failure, main, note } from "./lib/main.ts";
import { askModel, type ModelReply, type Question, Refusal } from "./lib/model.ts";
import { defaultTurns, systemPrompt, toolbox } from "./lib/toolbox.ts";

await main(async (order) => {
  const { endpoint, model, prompt } = order;
  if (endpoint === null) throw new Error("it has no endpoint");
  // The commands that it runs have no use for the model.
  delete process.env[endpoint.keyVariable];
  const tools = await toolbox(order);
  const limit = order.turns ?? defaultTurns;
  const question = { endpoint, model, system: systemPrompt(limit), prompt, tools };

  let turns: Turn[] = [];
  for (let count = 0; count < limit; count++) {
    const { reply, kept } = await askWithinContext(question, turns);
    if (reply.calls.length === 0) return reply.text;
    if (reply.text !== "") note(reply.text);
    const results = [];
    for (const { id, name, input } of reply.calls) {
      const tool = tools.find((offered) => offered.name === name);
      results.push({ id, content: (await tool?.call(input)) ?? `Error: there is no tool named ${name}` });
    }
    turns = [...kept, { reply: reply.message, results }];
  }
  throw new Failure("work", `it was not done after ${limit} turns`);
});

/**
 * Servers neither tell their context's size nor agree on the words for exceeding it. So any request that is refused as
 * bad is sent again shorter, which costs nothing. A reply that is cut short was paid for, and gets one more try.
 */
async function askWithinContext(
  question: Question,
  turns: Turn[],
  wasCutShort: boolean = false,
): Promise<{ reply: ModelReply; kept: Turn[] }> {
  const reply = await askModel(question, turns).catch((error: unknown) => {
    if (error instanceof Refusal && [400, 413, 422].includes(error.status)) return error;
    throw error;
  });
  const isRefused = reply instanceof Refusal;
  if (!isRefused && !reply.cutShort) return { reply, kept: turns };

  const fewer = isRefused || !wasCutShort ? shortened(turns) : null;
  if (fewer === null) {
    throw isRefused ? reply : new Failure("work", "the model's reply was cut short by its limit on tokens");
  }
  note("The conversation may have outgrown the model's context, so it is shortened.");
  return askWithinContext(question, fewer, wasCutShort || !isRefused);
}
