import { createHmac, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Driver } from "../orchestrator/runtime/driver.ts";
import { sha256 } from "../util/digest.ts";
import { readBody, requestPath } from "../util/http.ts";
import { html } from "./html.ts";
import { pageHead, pageHeaders } from "./layout.ts";
import { plainPage } from "./plain-page.ts";

const loginMaxAgeSeconds = 7 * 24 * 3600;

/** Whether the request has the admin token, as a bearer token, or the cookie of a login that has not expired. */
export function isAdmin({ headers }: IncomingMessage, token: string | undefined): boolean {
  if (!token) return false;
  const [, bearer] = /^Bearer (.+)$/i.exec(headers.authorization ?? "") ?? [];
  const [, expires = "0", signature = ""] = /(?:^|;\s*)divisi=(\d+)\.(\w+)/.exec(headers.cookie ?? "") ?? [];
  if (bearer !== undefined) return constantTimeEqual(bearer, token);
  return Number(expires) > Date.now() && constantTimeEqual(signature, signLogin(token, expires));
}

/** The cookie does not hold the token, and changing the token ends every login. */
function loginCookie(token: string, secure: boolean): string {
  const expires = String(Date.now() + loginMaxAgeSeconds * 1000);
  return `divisi=${expires}.${signLogin(token, expires)}; Path=/; Max-Age=${loginMaxAgeSeconds}; HttpOnly; SameSite=Lax${secure ? "; Secure" : ""}`;
}

function constantTimeEqual(given: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(expected)));
}

function signLogin(token: string, expires: string): string {
  return createHmac("sha256", token).update(`login until ${expires}`).digest("hex");
}

/** The form is shown at the requested URL, and posts back to it. */
export async function logIn(
  { settings, log }: Pick<Driver, "settings" | "log">,
  token: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const given = new URLSearchParams((await readBody(request, 4096)) ?? "").get("token") ?? "";
  if (constantTimeEqual(given.trim(), token.trim())) {
    const secure = settings.publicUrl?.startsWith(`https://${request.headers.host}`) ?? false;
    response.writeHead(303, { location: requestPath(request), "set-cookie": loginCookie(token, secure) }).end();
  } else {
    log.warn({ from: request.socket.remoteAddress }, "A login to the dashboard was refused");
    response.writeHead(401, pageHeaders).end(loginPage(true));
  }
}

export function loginPage(refused: boolean): string {
  const body = html`<h1>Log in</h1>
    ${refused && html`<p class="bad" role="alert">That is not the token.</p>`}
    <form method="post">
      <p><label for="token">Admin token</label> <span class="quiet">(the server's <code>DIVISI_ADMIN_TOKEN</code>)</span></p>
      <p><input id="token" name="token" type="password" autocomplete="current-password" required autofocus> <button>Log in</button></p>
    </form>`;
  return plainPage({
    title: "Log in · Divisi",
    head: pageHead,
    banner: html`<nav><strong>Divisi</strong></nav>`,
    body,
  });
}
