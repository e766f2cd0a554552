// The commands that report on a server see what `divisi serve` would see in this folder.
import { existsSync } from "node:fs";
import { type Environment, withDotenv } from "../config/environment.ts";
import { usersGit } from "../git/local-repository.ts";

/** The working directory, if it has a `.env` that is the operator's own and not one that a repository brought. */
export async function dotenvFolder(): Promise<string | undefined> {
  if (!existsSync(".env")) return undefined;
  return (await usersGit(".", ["ls-files", "--error-unmatch", ".env"])).code === 0 ? undefined : process.cwd();
}

export async function serviceEnvironment(): Promise<Environment> {
  return withDotenv(process.env, await dotenvFolder());
}
