import assert from "node:assert/strict";
import { join } from "node:path";
import { attest, envelopePath } from "../../src/audit/attestation.ts";
import { chain, emptyChain } from "../../src/audit/chain.ts";
import { loadAuditKeys } from "../../src/audit/keys.ts";
import { foldEvents } from "../../src/orchestrator/core/evolve.ts";
import { localRun, repository } from "../support/local-run.ts";
import { type Figure, median, medians, megabytes, range, timed, under } from "../support/measure.ts";
import { divisi, execute, task } from "../support/product.ts";
import { scratch } from "../support/scratch.ts";

const entries = 100_000;
const tellPeakMemory = 'data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))';

/** Chain, seal and signature of a long log. */
export async function auditVerify(): Promise<Figure[]> {
  const env = { PATH: process.env.PATH, DIVISI_HOME: scratch() };
  const { path, bytes } = await longLog(env.DIVISI_HOME);
  const peaks: number[] = [];
  const verify = async (): Promise<void> => {
    const args = ["--import", tellPeakMemory, divisi, "audit", "verify", path];
    const { stdout, stderr } = await execute(process.execPath, args, { cwd: scratch(), env });
    assert.match(stdout, new RegExp(`${entries} entries, each with the right HMAC.*signed this log`, "s"));
    peaks.push(megabytes(Number(stderr)));
  };
  const ms = await medians(3, { verify: () => timed(verify) });
  return [
    under(`Verifying 100,000 entries (${Math.round(bytes / 1e6)} MB)`, ms.verify / 1000, 5, "s"),
    under("Its peak memory", median(peaks), 150, "MB"),
  ];
}

/** A real run's entries, with those between the request and the seal repeated, chained anew and signed. */
async function longLog(home: string): Promise<{ path: string; bytes: number }> {
  const { events } = await localRun({ root: await repository("true"), tasks: [task("one"), task("two")] });
  const [first, between, last] = [events.slice(0, 1), events.slice(1, -1), events.slice(-1)];
  const repeated = range(entries - 2).flatMap((index) => between[index % between.length] ?? []);
  const run = foldEvents("long", events, null);
  assert(run);
  const keys = loadAuditKeys(home, undefined);
  const lines = chain(keys.hmac, run.id, emptyChain, [...first, ...repeated, ...last]).map((it) => JSON.stringify(it));
  const [name, log] = [`${run.id}.jsonl`, `${lines.join("\n")}\n`];
  const folder = scratch({ [name]: log, [envelopePath(name)]: attest(run, lines, keys.signing()) });
  return { path: join(folder, name), bytes: log.length };
}
