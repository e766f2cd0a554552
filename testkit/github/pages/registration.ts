import { randomBytes } from "node:crypto";
import * as z from "zod";
import { html } from "../../../src/dashboard/html.ts";
import { appManifest } from "../../../src/github/setup/manifest.ts";
import { accountOf, installationOf, newApp, newPrivateKey } from "../accounts.ts";
import { install } from "../actions/installations.ts";
import type { Call, Reply, Route } from "../http/route.ts";
import type { Repository } from "../model/repository.ts";
import { found, parsed, Refusal } from "../refusal.ts";
import { pageRoute, standInPage } from "./frame.ts";

/** The manifest flow, as the signed-in `maintainer` sees it. The new App takes the old one's place once it is claimed. */
export const registrationPages: Route[] = [
  pageRoute("POST /settings/apps/new", confirmationPage),
  pageRoute("POST /organizations/{org}/settings/apps/new", confirmationPage),
  pageRoute("POST /settings/apps", createApp),
  pageRoute("GET /apps/{slug}/installations/new", (call) => {
    const names = installable(call).map(({ fullName }) => html`<li>${fullName}</li>`);
    const title = `Install ${call.site.app.name}`;
    return standInPage(
      title,
      html`<h1>${title}</h1><ul>${names}</ul><form method="post"><button>Install</button></form>`,
    );
  }),
  pageRoute("POST /apps/{slug}/installations/new", (call) => {
    for (const repository of installable(call)) install(repository, accountOf(call.site, "maintainer"));
    return standInPage("Installed", html`<h1>${call.site.app.name} is installed</h1>`);
  }),
];

const submitted = appManifest.extend({
  name: z.string().max(34),
  url: z.url(),
  redirect_url: z.url(),
  hook_attributes: z.object({ url: z.url() }),
});

/** The permission that each event needs. */
const eventPermissions: Record<string, string> = {
  issues: "issues",
  issue_comment: "issues",
  pull_request: "pull_requests",
  pull_request_review: "pull_requests",
  pull_request_review_comment: "pull_requests",
  check_run: "checks",
  check_suite: "checks",
  status: "statuses",
  push: "contents",
};

function manifestIn(form: URLSearchParams): z.infer<typeof submitted> {
  const manifest = parsed(submitted, JSON.parse(form.get("manifest") ?? "null"));
  const unsupported = manifest.default_events.filter(
    (event) => !manifest.default_permissions[eventPermissions[event] ?? ""],
  );
  if (unsupported.length > 0)
    throw new Refusal(422, `Default events are not supported by permissions: ${unsupported.join(", ")}`);
  return manifest;
}

function confirmationPage({ raw, url, param }: Call): Reply {
  const manifest = manifestIn(new URLSearchParams(raw.toString()));
  const owner = param("org") || "maintainer";
  return standInPage(
    "Create GitHub App",
    html`<h1>Create the App ${manifest.name}</h1>
      <form method="post" action="/settings/apps">
        <input type="hidden" name="manifest" value="${JSON.stringify(manifest)}">
        <input type="hidden" name="state" value="${url.searchParams.get("state")}">
        <input type="hidden" name="owner" value="${owner}">
        <p><button>Create GitHub App for ${owner}</button></p>
      </form>`,
  );
}

async function createApp({ site, raw }: Call): Promise<Reply> {
  const form = new URLSearchParams(raw.toString());
  const manifest = manifestIn(form);
  const app = newApp(site, manifest, accountOf(site, form.get("owner") ?? "", "Organization"), await newPrivateKey());
  const code = randomBytes(20).toString("hex");
  site.unclaimedApps.set(code, { ...app, webhookUrl: manifest.hook_attributes.url });
  const back = new URL(manifest.redirect_url);
  back.search = new URLSearchParams({ code, state: form.get("state") ?? "" }).toString();
  return { status: 302, headers: { location: back.href } };
}

/** A private App can be installed only on the account that owns it. */
function installable({ site, param }: Call): Repository[] {
  const app = found(site.app.slug === param("slug") ? site.app : undefined);
  return site.repositories.filter(
    (repository) => !installationOf(repository) && (app.public || repository.owner === app.owner),
  );
}
