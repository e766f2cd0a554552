import { readAppManifest } from "../../github/setup/manifest.ts";
import type { Registration } from "../../github/setup/registration.ts";
import { type Content, html } from "../../web/html.ts";
import { plainPage } from "../../web/plain-page.ts";

export function choicePage({
  publicUrl,
  proxyService,
  problem,
}: {
  publicUrl: string | undefined;
  proxyService: string;
  problem?: string;
}): string {
  return setupPage(
    "How will GitHub reach this machine?",
    html`<p class="quiet">Step 1 of 3. GitHub tells Divisi about labels and comments by webhook.</p>
      ${problem && html`<p class="bad" role="alert">${problem}</p>`}
      <form method="post" class="card">
        <h2>It has a public address</h2>
        <div>
          <p><label for="address">The address that leads to <code>divisi serve</code></label></p>
          <p>
            <input id="address" name="address" inputmode="url" required placeholder="https://divisi.example.com" value="${publicUrl}">
            <button>Use this address</button>
          </p>
        </div>
      </form>
      <form method="post" class="card">
        <h2>It has none</h2>
        <div>
          <p>A channel on ${proxyService} can pass webhooks on. That service, and anyone who learns the channel's
            address, can read your issues and comments, so use it for a trial and not for private work.</p>
          <p><button name="proxy" value="yes">Use a webhook proxy</button></p>
        </div>
      </form>`,
  );
}

export function registerPage(
  { host, org, webhookUrl }: Registration,
  { action, manifest }: { action: string; manifest: string },
): string {
  const permissions = Object.entries(readAppManifest().default_permissions).map(
    ([name, level]) =>
      html`<tr><td>${name.replace("_", " ")}</td><td>${level === "write" ? "read and write" : "read"}</td></tr>`,
  );
  const owner = org ? html`the organisation <strong>${org}</strong>` : "your own account";
  return setupPage(
    "Register the App",
    html`<p class="quiet">Step 2 of 3. GitHub lets you change its name, then step 3 installs it on the repositories that you choose.</p>
      <p>The App will be private to ${owner} on ${host.webUrl}, and can be installed only there.
        ${!org && html`For an organisation's repositories, start again with <code>--org</code>.`}</p>
      <p>Its webhooks go to <code>${webhookUrl}</code>.</p>
      <table><tr><th>Permission</th><th>Access</th></tr>${permissions}</table>
      <form method="post" action="${action}">
        <input type="hidden" name="manifest" value="${manifest}">
        <p><button>Continue on GitHub</button></p>
      </form>`,
  );
}

export function problemPage(problem: string): string {
  return setupPage("Set-up cannot go on", html`<p class="bad" role="alert">${problem}</p>`);
}

function setupPage(title: string, body: Content): string {
  return plainPage({
    title: `${title} · Divisi`,
    banner: html`<strong>Divisi set-up</strong>`,
    body: html`<h1>${title}</h1>${body}`,
  });
}
