import { existsSync } from "node:fs";
import { logFile, logPathsIn } from "../../audit/log-source.ts";
import { isBernsteinLog, isDailyFile, verifyBernstein } from "../../audit/verify/bernstein.ts";
import { checkCommit } from "../../audit/verify/commit.ts";
import { checkLinks } from "../../audit/verify/links.ts";
import { type Trust, verifyLog } from "../../audit/verify/log.ts";
import type { Verification } from "../../audit/verify/verification.ts";
import { UserError } from "../../util/errors.ts";
import { checkoutRoot } from "../checkout.ts";
import { print, printJson, say } from "../terminal.ts";
import { findLog, isFolder, logsInCheckout } from "./sources.ts";
import { bernsteinKey, trustOf } from "./trust.ts";

export interface VerifyOptions {
  commit?: string;
  publicKey?: string[];
  json?: boolean;
}

/** `divisi audit verify`. Gives the exit status. */
export async function verify(
  log: string | undefined,
  { commit, publicKey = [], json }: VerifyOptions,
): Promise<number> {
  const trust = trustOf(publicKey);
  const isOne = log !== undefined && !isFolder(log);
  let results = isOne ? [await verifyOne(log, trust)] : checkLinks(await verifyAll(log, trust));
  if (commit !== undefined && results.length > 0) results = await withCommit(results, commit);

  const ok = results.length > 0 && results.every((result) => result.ok);
  const error =
    results.length === 0
      ? `There is no audit log in ${log ?? "this checkout's .divisi/audit"}, so nothing was verified.`
      : undefined;
  if (json) printJson({ ok, error, logs: results });
  if (error) say(error);
  for (const result of results) report(result, json ?? false);
  return ok ? 0 : 1;
}

async function verifyOne(log: string, trust: Trust): Promise<Verification> {
  if (existsSync(log) && (await isBernsteinLog(log))) return verifyBernstein(log, bernsteinKey(trust));
  return verifyLog(await findLog(log), trust);
}

async function verifyAll(folder: string | undefined, trust: Trust): Promise<Verification[]> {
  const own = folder === undefined ? await logsInCheckout() : logPathsIn(folder);
  const paths = own.length === 0 && folder === undefined ? await logsInCheckout(".sdd/audit") : own;
  const results: Verification[] = [];
  for (const path of paths) {
    if (!(await isBernsteinLog(path))) results.push(await verifyLog(logFile(path), trust));
    // Bernstein's daily files share one chain, which is checked once.
    else if (!isDailyFile(path) || path === paths.find(isDailyFile)) {
      results.push(await verifyBernstein(path, bernsteinKey(trust)));
    }
  }
  return results;
}

async function withCommit(results: Verification[], commit: string): Promise<Verification[]> {
  const sealedAt = ({ sealed }: Verification): number => (sealed ? Date.parse(sealed.at) : 0);
  const newest = results.reduce((latest, result) => (sealedAt(result) >= sealedAt(latest) ? result : latest));
  if (newest.ok && !newest.sealed)
    throw new UserError({ cause: "A Bernstein log names no tree.", remedy: "Leave out --commit." });
  const checked = await checkCommit(newest, await checkoutRoot(), commit);
  return results.map((result) => (result === newest ? checked : result));
}

function report({ log, ok, checks, notes, fault, sealed }: Verification, json: boolean): void {
  const lines = [
    `${log}: ${ok ? "verified" : "FAILED"}`,
    ...checks.map((check) => `  ${check}`),
    ...notes.map((note) => `  note: ${note}`),
  ];
  if (ok && sealed) lines.push(`  last HMAC: ${sealed.lastHmac}`);
  if (!json) print(...lines);
  if (fault) say(`${log}${fault.line === null ? "" : `, line ${fault.line}`}: ${fault.cause}`);
}
