import * as z from "zod";
import { attest } from "../../audit/attestation.ts";
import type { Entry } from "../../audit/chain.ts";
import { keyId } from "../../audit/keys.ts";
import { auditLogPath } from "../views.ts";
import type { Driver } from "./driver.ts";
import type { Receipt } from "./ports.ts";
import { rowOf } from "./rows.ts";

const Signature = z.object({ envelope: z.string(), keyId: z.string() });

export async function receiptOf({ store, reader, keys }: Driver, id: string): Promise<Receipt> {
  const run = await reader.state(id);
  if (!run.seal) throw new Error(`Run ${id} is not sealed.`);
  const lines = await store.events.read(id);
  const log = lines.map((line) => `${line}\n`).join("");

  // The first signature is kept, so that rotating the key cannot change a commit that may already be pushed.
  let signature = Signature.nullable().parse((await store.records.get("signature", id)) ?? null);
  if (!signature) {
    const key = keys.signing();
    signature = { envelope: attest(run, log, key), keyId: keyId(key) };
    await store.records.put("signature", id, signature);
  }
  const last: Entry = JSON.parse(lines.at(-1) ?? "");
  const path = auditLogPath(id);
  const files = [
    { path, content: log },
    { path: path.replace(/\.jsonl$/, ".intoto.jsonl"), content: signature.envelope },
  ];
  return { files, lastHmac: last.hmac, entries: lines.length, keyId: signature.keyId };
}

export async function sealedCommit(driver: Driver, id: string): Promise<string> {
  const run = await driver.reader.state(id);
  const { files } = await receiptOf(driver, id);
  const author = await driver.forge().author(await rowOf(driver.store, id));
  const message = receiptMessage(id);
  const commit = async (): Promise<string> => {
    const mirror = await driver.commits.mirror(run);
    const tree = await mirror.edit(run.tip.tree, files);
    return mirror.commit({ tree, parents: [run.tip.commit], message, at: run.now, author });
  };
  return driver.commits.withRepair(run, commit);
}

export function receiptMessage(run: string): string {
  return `Add the audit log of run ${run}\n\nDivisi-Run: ${run}\n`;
}
