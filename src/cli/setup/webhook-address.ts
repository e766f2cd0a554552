import type { Environment } from "../../config/environment.ts";
import { webhookPath } from "../../github/setup/manifest.ts";
import { type GitHubHost, webAddress } from "../../github/setup/registration.ts";
import { messageOf, UserError } from "../../util/errors.ts";

/** Where GitHub sends webhooks, and the variables that tell the server so. */
export interface WebhookAddress {
  url: string;
  variables: Record<string, string>;
}

export function publicWebhooks(typed: string, github: GitHubHost): WebhookAddress {
  const url = webAddress(typed);
  if (!url)
    throw new UserError({
      cause: "That is not a web address.",
      remedy: "Give one such as https://divisi.example.com.",
    });
  if (isLocal(url) && !isLocal(new URL(github.webUrl))) {
    throw new UserError({
      cause: `GitHub cannot reach ${url.hostname}.`,
      remedy: "Give a public address, or use the proxy.",
    });
  }
  const base = url.origin + url.pathname.replace(webhookPath, "").replace(/\/+$/, "");
  return { url: base + webhookPath, variables: { DIVISI_PUBLIC_URL: base } };
}

/** Opens a channel on a smee server, unless the settings name one. */
export async function proxyWebhooks(service: string, env: Environment): Promise<WebhookAddress> {
  try {
    const { default: SmeeClient } = await import("smee-client");
    const channel =
      env.WEBHOOK_PROXY_URL || (await SmeeClient.createChannel({ newChannelUrl: new URL("/new", service).href }));
    const url = new URL(channel, service).href;
    return { url, variables: { WEBHOOK_PROXY_URL: url } };
  } catch (error) {
    const cause = `${service} gave no channel (${messageOf(error)}).`;
    throw new UserError(
      { cause, remedy: "Try again, give a public address, or name another with --proxy-service." },
      { cause: error },
    );
  }
}

function isLocal({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(hostname);
}
