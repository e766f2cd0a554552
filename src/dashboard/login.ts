import type { IncomingMessage, ServerResponse } from "node:http";
import type { Driver } from "../orchestrator/runtime/driver.ts";
import { readBody, requestPath } from "../util/http.ts";
import { html } from "../web/html.ts";
import { plainPage } from "../web/plain-page.ts";
import { isSame, loginCookie } from "./access.ts";
import { head, pageHeaders } from "./frame.ts";

/** The form is shown at the address that was asked for, and posts back to it. */
export async function logIn(
  { settings, log }: Driver,
  token: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const given = new URLSearchParams((await readBody(request, 4096)) ?? "").get("token") ?? "";
  if (isSame(given.trim(), token.trim())) {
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
  return plainPage({ title: "Log in · Divisi", head, banner: html`<nav><strong>Divisi</strong></nav>`, body });
}
