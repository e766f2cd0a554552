// The operator's `.env` in the working directory: reading it, and adding a new App's secrets to it.
import { accessSync, appendFileSync, chmodSync, constants, existsSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Environment, withDotenv } from "../config/environment.ts";
import { readIfPresent } from "../config/files.ts";
import { isTracked } from "../git/local-repository.ts";
import { UserError } from "../util/errors.ts";

/** The working directory, if it has a `.env` that is the operator's own and not one that a repository brought. */
export async function dotenvFolder(): Promise<string | undefined> {
  if (!existsSync(".env")) return undefined;
  return (await isTracked(process.cwd(), ".env")) ? undefined : process.cwd();
}

/** Commands that report on a server see what `divisi serve` would see in this directory. */
export async function serverEnvironment(): Promise<Environment> {
  return withDotenv(process.env, await dotenvFolder());
}

const appVariables = ["APP_ID", "PRIVATE_KEY", "PRIVATE_KEY_PATH", "WEBHOOK_SECRET"];

/** The environment that `serve` would see. It throws unless the file can take a new App's secrets. */
export function loadEnvForSetup(file: string): Environment {
  const env = withDotenv(process.env, dirname(file));
  const taken = appVariables.find((name) => env[name]);
  if (taken) {
    throw new UserError({
      cause: `${taken} is already set in ${process.env[taken] ? "the environment" : file}, and set-up overwrites nothing.`,
      remedy: "Check that App with `divisi doctor`. To register another, remove its variables or use another folder.",
    });
  }
  // Of the encodings that Divisi reads, only UTF-16 has zero bytes, and UTF-8 cannot be appended to it.
  if (readIfPresent(file)?.includes(0))
    throw new UserError({ cause: `${file} is not UTF-8.`, remedy: "Save it as UTF-8." });
  try {
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw new UserError(
      { cause: `${file} cannot be written.`, remedy: "Run this in a folder of your own." },
      { cause: error },
    );
  }
  return env;
}

/** Appends the variables and returns the path written. GitHub sends secrets only once, so it falls back to a new file. */
export function saveSecrets(file: string, slug: string, variables: Record<string, string>): string {
  const lines = Object.entries(variables).map(([name, value]) => `${name}=${value}\n`);
  const text = `# The GitHub App ${slug}, from \`divisi setup\`.\n${lines.join("")}`;
  try {
    loadEnvForSetup(file);
    const exists = existsSync(file);
    if (exists) chmodSync(file, 0o600);
    appendFileSync(file, exists ? `\n${text}` : text, { mode: 0o600, flush: true });
    return file;
  } catch {
    writeFileSync(`${file}.${slug}`, text, { flag: "wx", mode: 0o600, flush: true });
    return `${file}.${slug}`;
  }
}
