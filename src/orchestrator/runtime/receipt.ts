import { envelopePath } from "../../audit/attestation.ts";
import type { Entry } from "../../audit/chain.ts";
import { signOnce } from "../../audit/signatures.ts";
import { auditLogPath } from "../core/views.ts";
import type { Driver } from "./driver.ts";
import type { Receipt } from "./ports.ts";
import { rowOf } from "./rows.ts";

export async function receiptOf({ store, reader, keys }: Driver, id: string): Promise<Receipt> {
  const run = await reader.state(id);
  if (!run.seal) throw new Error(`Run ${id} is not sealed.`);
  const lines = await store.events.read(id);
  const log = lines.map((line) => `${line}\n`).join("");
  const signature = await signOnce(store, keys, run, lines);
  const last: Entry = JSON.parse(lines.at(-1) ?? "");
  const path = auditLogPath(id);
  const files = [
    { path, content: log },
    { path: envelopePath(path), content: signature.envelope },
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
