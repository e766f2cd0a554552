import { createHash, randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, mkdtemp, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import * as z from "zod";
import type { Agent } from "../../adapters/agents.ts";
import { parseJson } from "../../adapters/report.ts";
import { sha256 } from "../../digest.ts";
import type { Launcher } from "../process/launch.ts";

const Identity = z.object({ version: z.string().nullable(), binaryDigest: z.string().nullable() });
export type Identity = z.infer<typeof Identity>;

const unknown: Identity = { version: null, binaryDigest: null };
const maxVersionText = 2000;
const versionTimeoutMs = 60_000;

interface Parts {
  launcher: Launcher;
  settings: { home: string };
}

/** Finds a tool's version and digest once, and keeps them under the home until its file changes. */
export function toolIdentities(parts: Parts): (agent: Agent, command: string | null) => Promise<Identity> {
  const known = new Map<string, Promise<Identity>>();
  return async (agent, command) => {
    if (command === null) return unknown;
    const binary = await realpath(command);
    // Node's digest would say nothing about the script that it is given.
    if (binary === process.execPath) return unknown;
    const { size, mtimeMs, ctimeMs } = await stat(binary);
    const key = sha256(JSON.stringify([agent.adapter.name, binary, size, mtimeMs, ctimeMs]));
    const identity =
      known.get(key) ?? identify(agent, command, join(parts.settings.home, "tools", `${key}.json`), parts);
    known.set(key, identity);
    identity.catch(() => known.delete(key));
    return identity;
  };
}

async function identify(agent: Agent, command: string, file: string, { launcher }: Parts): Promise<Identity> {
  const kept = parseJson(Identity, await readFile(file).catch(() => undefined));
  if (kept !== null) return kept;

  const { versionArgs: args = ["--version"] } = agent.adapter;
  const [version, binaryDigest] = await Promise.all([
    args && askVersion(agent, command, args, launcher),
    digestOf(command),
  ]);
  const identity = { version, binaryDigest };
  // A tool that gave no version may only have been slow, so the next process asks again.
  if (version !== null || args === null) {
    const draft = `${file}.${randomUUID()}`;
    await mkdir(dirname(file), { recursive: true });
    await writeFile(draft, JSON.stringify(identity));
    await rename(draft, file);
  }
  return identity;
}

/** In an empty place and with no key, so that neither a repository nor a login has a say. */
async function askVersion(
  { adapter }: Agent,
  command: string,
  args: string[],
  launcher: Launcher,
): Promise<string | null> {
  const root = await mkdtemp(join(tmpdir(), "divisi-version-"));
  try {
    const folders = { worktree: join(root, "worktree"), home: join(root, "home"), tmp: join(root, "tmp") };
    await Promise.all(Object.values(folders).map((folder) => mkdir(folder)));
    let stdout = "";
    const exit = await launcher.launch({
      phase: "agent",
      repository: "",
      place: { ...folders, readOnly: [], overlays: [] },
      command,
      args,
      env: adapter.env,
      timeoutMs: versionTimeoutMs,
      signal: new AbortController().signal,
      onLine(line: string): void {
        stdout = `${stdout}${line}\n`.slice(0, maxVersionText);
      },
    });
    // Some print it on stderr, where others print warnings.
    const [version = null] =
      /\d+(?:\.\d+)+(?:[-+][\w.-]{0,40}\w)?/.exec(stdout + exit.output.slice(0, maxVersionText)) ?? [];
    return exit.code === 0 ? version : null;
  } finally {
    await rm(root, { recursive: true, force: true });
  }
}

/** Null for a file that may be run but not read. */
async function digestOf(path: string): Promise<string | null> {
  const hash = createHash("sha256");
  return pipeline(createReadStream(path, { highWaterMark: 1024 * 1024 }), hash).then(
    () => hash.digest("hex"),
    () => null,
  );
}
