import { createPrivateKey, sign } from "node:crypto";
import { getPrivateKey } from "@probot/get-private-key";
import type { OperatorSettings } from "../../config/settings.ts";
import { UserError } from "../../util/errors.ts";
import { isWebAddress } from "../../util/text.ts";

type Environment = OperatorSettings["env"];

export interface AppCredentials {
  appId: number;
  /** As PEM. */
  privateKey: string;
}

/** The App's id and key, from the variables that Probot reads. Throws a `UserError`. */
export function readAppCredentials(env: Environment): AppCredentials {
  if (!/^[1-9]\d*$/.test(env.APP_ID ?? "")) {
    throw new UserError({
      cause: env.APP_ID ? "APP_ID is not a number." : "APP_ID is not set.",
      remedy: "Run `divisi setup` to register the App, or set it to the App ID on the App's settings page.",
    });
  }
  return { appId: Number(env.APP_ID), privateKey: readPrivateKey(env) };
}

function readPrivateKey({ PRIVATE_KEY, PRIVATE_KEY_PATH }: Environment): string {
  const remedy =
    "Generate a key on the App's settings page, then set PRIVATE_KEY_PATH to the .pem file or PRIVATE_KEY to its content.";
  if (!PRIVATE_KEY && !PRIVATE_KEY_PATH) {
    throw new UserError({ cause: "Neither PRIVATE_KEY nor PRIVATE_KEY_PATH is set.", remedy });
  }
  try {
    const pem = getPrivateKey({ env: { PRIVATE_KEY, PRIVATE_KEY_PATH } }) ?? "";
    if (createPrivateKey(pem).asymmetricKeyType !== "rsa") throw new Error("GitHub's keys are RSA keys.");
    return pem;
  } catch (error) {
    const cause = PRIVATE_KEY
      ? "PRIVATE_KEY does not hold an RSA private key."
      : `PRIVATE_KEY_PATH (${PRIVATE_KEY_PATH}) is not a readable file with an RSA private key.`;
    throw new UserError({ cause, remedy }, { cause: error });
  }
}

export function readApiUrl({ GITHUB_API_URL }: Environment): string {
  const url = GITHUB_API_URL || "https://api.github.com";
  if (!isWebAddress(url)) {
    throw new UserError({
      cause: "GITHUB_API_URL is not an http or https address.",
      remedy: "Give the API's full address, such as https://github.example.com/api/v3, or unset it for github.com.",
    });
  }
  return url.replace(/\/+$/, "");
}

/** It is backdated by a minute and lives under ten, so that it holds when our clock and GitHub's differ. */
export function appJwt({ appId, privateKey }: AppCredentials): string {
  const now = Math.floor(Date.now() / 1000);
  const signed = [
    { alg: "RS256", typ: "JWT" },
    { iat: now - 60, exp: now + 8 * 60, iss: appId },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}
