import { randomBytes } from "node:crypto";
import type { IncomingMessage, Server } from "node:http";
import { text } from "node:stream/consumers";
import { finished as finishedStream } from "node:stream/promises";
import type { Environment } from "../../config/environment.ts";
import { claimApp, type GitHubHost, gitHubCom, registrationForm } from "../../github/setup/registration.ts";
import { sha256 } from "../../util/digest.ts";
import { messageOf, UserError } from "../../util/errors.ts";
import { plainPageHeaders } from "../../web/plain-page.ts";
import { saveSecrets } from "./env-file.ts";
import { choicePage, problemPage, registerPage } from "./pages.ts";
import { proxyWebhooks, publicWebhooks, type WebhookAddress } from "./webhook-address.ts";

interface WizardOptions {
  localUrl: string;
  host: GitHubHost;
  org: string | undefined;
  proxyService: string;
  envFile: string;
  env: Environment;
}

interface Registered {
  slug: string;
  savedIn: string;
  installUrl: string;
}

type Answer = { status: number; page: string } | { registered: Registered };

/**
 * Serves the steps in the browser: choose where webhooks go, confirm on GitHub, and come back with a code. Every step
 * needs `state`, which only the terminal shows, so no other user of the machine and no other site can take part.
 */
export function startWizard(
  server: Server,
  options: WizardOptions,
): { startUrl: string; finished: Promise<Registered> } {
  const { localUrl, host, org, proxyService, envFile, env } = options;
  const state = randomBytes(24).toString("hex");
  const suffix = randomBytes(3).toString("hex");
  const startUrl = `${localUrl}/?state=${state}`;
  // Going back a page can leave several forms about, so the way back from GitHub names the choice that it was made with.
  const choices: WebhookAddress[] = [];

  async function answer(request: IncomingMessage): Promise<Answer> {
    const { pathname, searchParams } = new URL(`${localUrl}${request.url}`);
    // Compared by digest, so that the time taken tells nothing.
    if (sha256(searchParams.get("state") ?? "") !== sha256(state)) {
      return {
        status: 403,
        page: problemPage("This address is not from this set-up. Use the one that `divisi setup` printed."),
      };
    }
    const chosen = choices[Number(/^\/registered\/(\d+)$/.exec(pathname)?.[1])];
    if (chosen) return { registered: await register(searchParams.get("code") ?? "", chosen) };
    if (request.method === "POST") return choose(new URLSearchParams(await text(request)));
    return { status: 200, page: choicePage({ publicUrl: env.DIVISI_PUBLIC_URL, proxyService }) };
  }

  async function choose(form: URLSearchParams): Promise<Answer> {
    const typed = form.get("address") ?? "";
    try {
      const address = form.has("proxy") ? await proxyWebhooks(proxyService, env) : publicWebhooks(typed, host);
      const redirectUrl = `${localUrl}/registered/${choices.push(address) - 1}`;
      const registration = { host, org, suffix, state, redirectUrl, webhookUrl: address.url };
      return { status: 200, page: registerPage(registration, registrationForm(registration)) };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { status: 400, page: choicePage({ publicUrl: typed, proxyService, problem: error.message }) };
    }
  }

  async function register(code: string, address: WebhookAddress): Promise<Registered> {
    const app = await claimApp(host, code);
    const wanted = {
      APP_ID: String(app.id),
      // On one line, which every reader of .env files accepts.
      PRIVATE_KEY: Buffer.from(app.pem).toString("base64"),
      WEBHOOK_SECRET: app.webhook_secret,
      ...(host.apiUrl !== gitHubCom.apiUrl && { GITHUB_API_URL: host.apiUrl }),
      ...address.variables,
    };
    const unset = Object.fromEntries(Object.entries(wanted).filter(([name]) => !env[name]));
    return {
      slug: app.slug,
      savedIn: saveSecrets(envFile, app.slug, unset),
      installUrl: `${app.html_url}/installations/new`,
    };
  }

  const finished = new Promise<Registered>((resolve) => {
    server.on("request", async (request, response) => {
      const reply = await answer(request).catch((error: unknown) => ({
        status: 502,
        page: problemPage(messageOf(error)),
      }));
      if ("page" in reply) return void response.writeHead(reply.status, plainPageHeaders).end(reply.page);
      response.writeHead(303, { ...plainPageHeaders, location: reply.registered.installUrl }).end();
      // The browser may have gone, and set-up is done all the same.
      await finishedStream(response).catch(() => {});
      resolve(reply.registered);
    });
  });
  return { startUrl, finished };
}
