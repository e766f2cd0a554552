import { createHmac, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { sha256 } from "../util/digest.ts";

const loginSeconds = 7 * 24 * 3600;

/** Whether the request has the admin token, as a bearer, or the cookie of a login that has not expired. */
export function isAdmin({ headers }: IncomingMessage, token: string | undefined): boolean {
  if (!token) return false;
  const [, bearer] = /^Bearer (.+)$/i.exec(headers.authorization ?? "") ?? [];
  const [, expires = "0", proof = ""] = /(?:^|;\s*)divisi=(\d+)\.(\w+)/.exec(headers.cookie ?? "") ?? [];
  if (bearer !== undefined) return isSame(bearer, token);
  return Number(expires) > Date.now() && isSame(proof, proofOf(token, expires));
}

/** The cookie does not hold the token, and changing the token ends every login. */
export function loginCookie(token: string, secure: boolean): string {
  const expires = String(Date.now() + loginSeconds * 1000);
  return `divisi=${expires}.${proofOf(token, expires)}; Path=/; Max-Age=${loginSeconds}; HttpOnly; SameSite=Lax${secure ? "; Secure" : ""}`;
}

export function isSame(given: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(expected)));
}

function proofOf(token: string, expires: string): string {
  return createHmac("sha256", token).update(`login until ${expires}`).digest("hex");
}
