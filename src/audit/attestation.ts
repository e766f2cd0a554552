// A DSSE envelope over an in-toto Statement about one sealed log and the tree that it gated.

import { type KeyObject, sign, verify } from "node:crypto";
import * as z from "zod";
import type { RunState } from "../orchestrator/core/model/state.ts";
import { currentReview, hasObjections, needsReview } from "../orchestrator/core/review.ts";
import type { Tables } from "../store/tables/tables.ts";
import { sha256 } from "../util/digest.ts";
import { type AuditKeys, keyId } from "./keys.ts";

export const predicateType: string = "urn:divisi:run:v1";
const statementType = "https://in-toto.io/Statement/v1";
const payloadType = "application/vnd.in-toto+json";

const Envelope = z.object({
  payloadType: z.literal(payloadType),
  payload: z.string(),
  signatures: z.array(z.object({ keyid: z.string().optional(), sig: z.string() })),
});

const Statement = z.object({
  _type: z.literal(statementType),
  subject: z.array(z.object({ digest: z.object({ sha256: z.string().optional(), gitTree: z.string().optional() }) })),
  predicateType: z.literal(predicateType),
  predicate: z.object({ run: z.string(), lines: z.string() }),
});

export interface Attested {
  /** The id of the trusted key that signed it, or null when none did. */
  signer: string | null;
  /** The key ids that the envelope names. They are unsigned, and prove nothing. */
  hints: string[];
  /** Null when the payload is not a statement about a run. */
  claims: { run: string; log: string | undefined; tree: string | undefined; lineMarks: string } | null;
}

export function attest(run: RunState, lines: string[], key: KeyObject): string {
  const statement = {
    _type: statementType,
    subject: [
      { name: `${run.id}.jsonl`, digest: { sha256: sha256(`${lines.join("\n")}\n`) } },
      { name: "gated-tree", digest: { gitTree: run.tip.tree } },
    ],
    predicateType,
    predicate: {
      run: run.id,
      repository: run.spec.repository,
      agents: run.cards,
      ...(needsReview(run) && { review: attestedReview(run) }),
      lines: lines.map(lineMark).join(""),
    },
  };
  const payload = Buffer.from(JSON.stringify(statement));
  const signatures = [
    { keyid: keyId(key), sig: sign(null, preAuthenticationEncoding(payload), key).toString("base64") },
  ];
  return `${JSON.stringify({ payloadType, payload: payload.toString("base64"), signatures })}\n`;
}

/** The verdict on the gated tree, and the card of the agent that gave it. Null when no usable review could be had. */
function attestedReview(run: RunState): object | null {
  const review = currentReview(run);
  const agent = run.reviewerCalls.find(({ report }) => report?.review === review)?.launch?.card;
  return review && { passed: !hasObjections(review), agent, ...review };
}

/** Null when the text is not one envelope. */
export function openEnvelope(text: string, trusted: KeyObject[]): Attested | null {
  const envelope = parseAs(Envelope, text);
  if (!envelope) return null;
  const payload = Buffer.from(envelope.payload, "base64");
  const signed = preAuthenticationEncoding(payload);
  const key = trusted.find((it) =>
    envelope.signatures.some(({ sig }) => verify(null, signed, it, Buffer.from(sig, "base64"))),
  );
  const statement = parseAs(Statement, payload.toString());
  const digests = statement?.subject.map(({ digest }) => digest) ?? [];
  return {
    signer: key ? keyId(key) : null,
    hints: envelope.signatures.flatMap(({ keyid }) => keyid ?? []),
    claims: statement && {
      run: statement.predicate.run,
      log: digests.find((digest) => digest.sha256)?.sha256,
      tree: digests.find((digest) => digest.gitTree)?.gitTree,
      lineMarks: statement.predicate.lines,
    },
  };
}

export const lineMarkLength: number = 8;

/** A short digest, so that someone with only the public key can find a changed line. The proof is the whole log's digest. */
export function lineMark(line: string | Uint8Array): string {
  return sha256(line).slice(0, lineMarkLength);
}

export function envelopePath(logPath: string): string {
  return `${logPath.replace(/\.jsonl$/, "")}.intoto.jsonl`;
}

function preAuthenticationEncoding(payload: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${payload.length} `), payload]);
}

function parseAs<Value>(schema: z.ZodType<Value>, json: string): Value | null {
  try {
    return schema.parse(JSON.parse(json));
  } catch {
    return null;
  }
}

const Signature = z.object({ envelope: z.string(), keyId: z.string() });
type Signature = z.infer<typeof Signature>;

/** The first signature is kept, so that rotating the key cannot change a commit that may already be pushed. */
export async function signOnce(tables: Tables, keys: AuditKeys, run: RunState, lines: string[]): Promise<Signature> {
  const stored = await storedSignature(tables, run.id);
  if (stored) return stored;
  const key = keys.signing();
  const signature = { envelope: attest(run, lines, key), keyId: keyId(key) };
  await tables.records.put("signature", run.id, signature);
  return signature;
}

export async function storedSignature(tables: Tables, run: string): Promise<Signature | null> {
  return Signature.nullable().parse((await tables.records.get("signature", run)) ?? null);
}
