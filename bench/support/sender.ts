// A process that sends webhooks at a steady rate, whether or not earlier ones are answered.
import { once } from "node:events";
import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

export interface SendRequest {
  url: string;
  perSecond: number;
  webhooks: { headers: Record<string, string>; body: string }[];
}

export interface Answer {
  /** 0 when there was none in the ten seconds that GitHub waits. */
  status: number;
  /** From when it was due to be sent, so that a stall counts against all that it delays. */
  ms: number;
}

const [{ url, perSecond, webhooks }] = (await once(process, "message")) as [SendRequest];
const agent = new Agent({ keepAlive: true, timeout: 4000 });
const answers: Promise<Answer>[] = [];
const started = performance.now();

for (const [index, { headers, body }] of webhooks.entries()) {
  const due = started + (index * 1000) / perSecond;
  while (performance.now() < due) await sleep(due - performance.now());
  const answered = new Promise<number>((resolve) => {
    request(url, { method: "POST", agent, headers, signal: AbortSignal.timeout(10_000) }, (response) =>
      response.resume().on("end", () => resolve(response.statusCode ?? 0)),
    )
      .on("error", () => resolve(0))
      .end(body);
  });
  answers.push(answered.then((status) => ({ status, ms: performance.now() - due })));
}
process.send?.(await Promise.all(answers), () => process.exit());
