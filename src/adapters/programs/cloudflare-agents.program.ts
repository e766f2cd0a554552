// The client of the Worker contract in docs/drivers.md.

import { randomUUID } from "node:crypto";
import * as z from "zod";
import { parseJsonAs } from "../../util/documents.ts";
import { workerClient } from "./lib/http.ts";
import { emit, main, ProgramFailure } from "./lib/main.ts";
import { editRemotely } from "./lib/remote-edits.ts";

const count = z.int().nonnegative().default(0);
const WorkerResponse = z.object({
  answer: z.string(),
  read: z.array(z.string()).default([]),
  edits: z.array(z.object({ path: z.string(), content: z.string().nullable() })).default([]),
  tokens: z.object({ input: count, cachedInput: count, output: count }).optional(),
});

await main<{ agent: string }>((input) => {
  const { prompt, model, effort, task } = input;
  const callWorker = workerClient(input.endpoint);
  const instance = `/agents/${input.options.agent}/${randomUUID()}`;
  return editRemotely(input, async (view) => {
    const request = { version: 1, phase: task === null ? "plan" : "task", prompt, model, effort, ...view };
    const reply = parseJsonAs(WorkerResponse, await (await callWorker("POST", instance, request)).text());
    if (reply === null) throw new ProgramFailure("infrastructure", "its Worker's reply does not follow the contract");
    if (reply.tokens) emit({ divisi: "tokens", tokens: reply.tokens });
    return reply;
  });
});
