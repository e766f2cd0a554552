import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
const fixtures = join(root, "test/release/fixtures");

/** Each release has a folder of fixtures, named after its commit. */
export const releases = readdirSync(fixtures);

export const fixturePath = (release: string, ...path: string[]) => join(fixtures, release, ...path);
export const fixtureText = (release: string, path: string) => readFileSync(fixturePath(release, path), "utf8");
export const fixtureJson = (release: string, path: string) => JSON.parse(fixtureText(release, path));

/** The release's test keys, as files of a DIVISI_HOME. */
export function keyFiles(release: string) {
  const keys: Record<string, string> = fixtureJson(release, "keys.json");
  return Object.fromEntries(Object.entries(keys).map(([name, content]) => [`keys/${name}`, content]));
}

/** Runs the built command in and on this home. Unlike `startDivisi`, it works in concurrent tests. */
export async function divisi(home: string, args: string[], env: Record<string, string> = {}) {
  const child = spawn(process.execPath, [join(root, "dist/divisi.js"), ...args], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, DIVISI_HOME: home, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const ended = new Promise<number | null>((resolve, reject) => child.on("error", reject).on("close", resolve));
  const [stdout, stderr, status] = await Promise.all([text(child.stdout), text(child.stderr), ended]);
  return { stdout, stderr, status };
}

export function parseLines(lines: string) {
  return lines
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** What an operator of the release had in DIVISI_HOME besides the store, for a home at `<folder>/server`. */
export function homeFiles(release: string, folder: string) {
  const files = readdirSync(fixturePath(release, "home")).map((name) => [
    name,
    fixtureText(release, `home/${name}`).replaceAll("{{FOLDER}}", folder),
  ]);
  return { ...keyFiles(release), ...Object.fromEntries(files) } as Record<string, string>;
}

/** The tasks that the release's agent.sh has been called for. */
export function agentCalls(folder: string) {
  const file = join(folder, "calls");
  return existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
}
