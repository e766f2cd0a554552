import { type KeyObject, sign } from "node:crypto";
import { sha256 } from "../digest.ts";
import type { RunState } from "../orchestrator/model/state.ts";
import { keyId } from "./keys.ts";

export const payloadType = "application/vnd.in-toto+json";
export const predicateType = "urn:divisi:run:v1";

/** One line: a DSSE envelope over an in-toto Statement about a sealed log and its gated tree. */
export function attest(run: RunState, log: string, key: KeyObject): string {
  const statement = {
    _type: "https://in-toto.io/Statement/v1",
    subject: [
      { name: `${run.id}.jsonl`, digest: { sha256: sha256(log) } },
      { name: "gated-tree", digest: { gitTree: run.tip.tree } },
    ],
    predicateType,
    predicate: { run: run.id, repository: run.terms.repository, agents: run.cards },
  };
  const payload = Buffer.from(JSON.stringify(statement));
  const sig = sign(null, preAuthenticationEncoding(payload), key).toString("base64");
  return `${JSON.stringify({ payloadType, payload: payload.toString("base64"), signatures: [{ keyid: keyId(key), sig }] })}\n`;
}

export function preAuthenticationEncoding(payload: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${payload.length} `), payload]);
}
