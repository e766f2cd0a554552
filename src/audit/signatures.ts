import * as z from "zod";
import type { RunState } from "../orchestrator/core/model/state.ts";
import type { Tables } from "../store/store.ts";
import { attest } from "./attestation.ts";
import { type AuditKeys, keyId } from "./keys.ts";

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
