import { createHash, type KeyObject } from "node:crypto";
import * as z from "zod";
import { Digest, Sha } from "../../orchestrator/core/model/values.ts";
import { type Attested, lineMark, lineMarkLength, openEnvelope } from "../attestation.ts";
import { type Entry, emptyChain } from "../chain.ts";
import { keyId } from "../keys.ts";
import type { LogSource } from "../log-source.ts";
import { atLine, LogFault, linesOf } from "../read-log.ts";
import { checkEntry } from "./entries.ts";
import { type Sealed, type Verification, verifying } from "./verification.ts";

/** Keys that were trusted beforehand. None ever comes from the log or its envelope. */
export interface Trust {
  hmacKey: string | null;
  publicKeys: KeyObject[];
  /**
   * `required`: there must be an envelope that one of the keys signed. `expected`: if there is one, they must have.
   * `optional`: they may belong to another installation than the HMAC key does.
   */
  signature: "required" | "expected" | "optional";
}

const Seal = z.object({ tree: Sha, previous: z.object({ run: z.string(), hmac: Digest }).nullish() });
const Start = z.object({ parent: z.string() });

/** Checks a log as a stream, and stops at its first fault. */
export function verifyLog(source: LogSource, trust: Trust): Promise<Verification> {
  return verifying(source.name, async (result) => {
    if (trust.hmacKey === null && trust.signature !== "required") {
      throw new LogFault(null, "There is no key to check it with. Set DIVISI_AUDIT_KEY, or give --public-key FILE.");
    }
    const attested = source.envelope === null ? null : openEnvelope(source.envelope, trust.publicKeys);
    const signed = attested?.signer ? attested.claims : null;
    const { sealed, digest } = await readChain(source, trust.hmacKey, signed);
    const links = trust.hmacKey === null ? "in order and linked (HMACs not checked)" : "each with the right HMAC";
    result.checks.push(`chain: ${sealed.entries} entries, ${links}`, `seal: the gated tree is ${sealed.tree}`);
    if (source.run !== null && source.run !== sealed.run) {
      throw new LogFault(
        1,
        `It is the log of run ${sealed.run}, in the place of run ${source.run}'s, so logs were swapped.`,
      );
    }

    const unchecked = checkEnvelope(source, attested, trust, sealed, digest);
    if (unchecked) result.notes.push(unchecked);
    else result.checks.push(`signature: key ${attested?.signer} signed this log and that tree`);
    result.sealed = sealed;
  });
}

async function readChain(
  source: LogSource,
  hmacKey: string | null,
  signed: Attested["claims"],
): Promise<{ sealed: Sealed; digest: string }> {
  const hash = createHash("sha256");
  let end = emptyChain;
  let first: Entry | undefined;
  let last: Entry | undefined;
  for await (const bytes of linesOf(source.chunks())) {
    const line = end.length + 1;
    if (last?.type === "run.sealed") throw new LogFault(line, "It comes after the seal, so the log was extended.");
    last = atLine(line, (): Entry => checkEntry(bytes, end, first?.run, hmacKey));
    first ??= last;
    if (signed && signed.run !== last.run)
      throw new LogFault(line, `The envelope is that of run ${signed.run}, so one of the two was swapped.`);
    if (signed && !signed.lineMarks.startsWith(lineMark(bytes), end.length * lineMarkLength)) {
      throw new LogFault(line, "It is not the line that was signed, so it was edited or the log was chained anew.");
    }
    hash.update(bytes).update("\n");
    end = { length: line, hmac: last.hmac };
  }

  const seal = last?.type === "run.sealed" ? Seal.safeParse(last.data).data : undefined;
  if (!last || !seal)
    throw new LogFault(end.length + 1, "The seal is missing, so the log was shortened or its run has not ended.");
  const parent = Start.safeParse(first?.data).data?.parent ?? null;
  const { run, at, hmac: lastHmac } = last;
  return {
    digest: hash.digest("hex"),
    sealed: { run, at, lastHmac, entries: end.length, tree: seal.tree, previous: seal.previous ?? null, parent },
  };
}

/** Gives the reason when the signature could not be checked and need not be. */
function checkEnvelope(
  source: LogSource,
  attested: Attested | null,
  trust: Trust,
  sealed: Sealed,
  digest: string,
): string | null {
  if (source.envelope === null) {
    if (trust.signature === "required")
      throw new LogFault(null, "Its envelope (.intoto.jsonl) is missing, so there is no signature to check.");
    return "There is no envelope beside it, so no signature was checked.";
  }
  if (!attested) throw new LogFault(null, "Its envelope is not one DSSE envelope.");
  const namesOurKey = trust.publicKeys.some((key) => attested.hints.includes(keyId(key)));
  if (!attested.signer && (trust.signature !== "optional" || namesOurKey)) {
    throw new LogFault(
      null,
      "No trusted key made the signature in its envelope: the envelope was altered, or another key signed it.",
    );
  }
  if (attested.claims?.log !== digest || attested.claims.tree !== sealed.tree) {
    throw new LogFault(null, "Its envelope is about another log or tree, so one of the two was changed.");
  }
  return attested.signer ? null : "The signature was not checked. Give --public-key FILE to check it.";
}
