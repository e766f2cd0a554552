// The client of the Worker contract in docs/drivers.md.
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { parseJson } from "../report.ts";
import { workerAt } from "./lib/http.ts";
import { emit, Failure, main } from "./lib/main.ts";
import { editRemotely } from "./lib/remote-edits.ts";

const count = z.int().nonnegative().default(0);
const Reply = z.object({
  answer: z.string(),
  read: z.array(z.string()).default([]),
  edits: z.array(z.object({ path: z.string(), content: z.string().nullable() })).default([]),
  tokens: z.object({ input: count, cachedInput: count, output: count }).optional(),
});

await main<{ agent: string }>((order) => {
  const { prompt, model, effort, task } = order;
  const callWorker = workerAt(order.endpoint);
  const instance = `/agents/${order.options.agent}/${randomUUID()}`;
  return editRemotely(order, async (view) => {
    const request = { version: 1, phase: task === null ? "plan" : "task", prompt, model, effort, ...view };
    const reply = parseJson(Reply, await (await callWorker("POST", instance, request)).text());
    if (reply === null) throw new Failure("infrastructure", "its Worker's reply does not follow the contract");
    if (reply.tokens) emit({ divisi: "tokens", tokens: reply.tokens });
    return reply;
  });
});
