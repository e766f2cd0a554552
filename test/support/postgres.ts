import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { type SpawnOptions, spawn } from "../../src/util/exec.ts";
import { steadyPort } from "./ports.ts";

const INSTALLED = "/usr/lib/postgresql";
const NOBODY = 65534;

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/** A throwaway PostgreSQL on loopback. It needs no test runner. Dispose of it to stop it and remove its files. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "divisi-postgres-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  const options = { ...user, cwd: folder, env: { LC_ALL: "C" } };
  const cluster = ["--pgdata", folder, "--username=divisi", "--auth=trust", "--encoding=UTF8", "--no-sync"];
  // A language's order of text, as most installations have, so that a query which relies on byte order is noticed.
  const collation = ["--locale-provider=icu", "--icu-locale=en"];
  await runPostgresProgram("initdb", [...cluster, ...collation], options);

  const port = await steadyPort();
  const databaseUrl = (database: string) => `postgres://divisi@127.0.0.1:${port}/${database}`;
  let server: ChildProcess | undefined;
  let databases = 0;
  function quit() {
    server?.kill("SIGQUIT");
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
  process.once("exit", quit);

  async function start() {
    const settings = ["listen_addresses=127.0.0.1", `port=${port}`, "unix_socket_directories=", "fsync=off"];
    const started = spawn(postgresProgram("postgres"), ["-D", folder, ...settings.flatMap((each) => ["-c", each])], {
      ...options,
      stdio: ["ignore", "ignore", "pipe"],
    });
    server = started;
    let output = "";
    await new Promise<void>((resolve, reject) => {
      started.once("error", reject).once("exit", () => reject(new Error(`PostgreSQL did not start:\n${output}`)));
      started.stderr?.on("data", (chunk) => {
        output = (output + chunk).slice(-10_000);
        if (output.includes("ready to accept connections")) resolve();
      });
    });
  }

  /** After a `crash`, the next start recovers from the write-ahead log. */
  async function stop(how: "clean" | "crash" = "clean") {
    if (!server || server.exitCode !== null || server.signalCode !== null) return;
    server.kill(how === "clean" ? "SIGINT" : "SIGQUIT");
    await once(server, "exit");
  }

  await start();
  return {
    start,
    stop,
    restart: (how?: "clean" | "crash") => stop(how).then(start),
    /** The URL of a new, empty database. */
    async freshDatabase() {
      const name = `divisi_${++databases}`;
      await queryOnce(databaseUrl("postgres"), `create database ${name}`);
      return databaseUrl(name);
    },
    async [Symbol.asyncDispose]() {
      await stop("crash");
      process.off("exit", quit);
      quit();
    },
  };
}

export async function queryOnce(url: string, sql: string) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

export async function runPostgresProgram(name: string, args: string[], options: SpawnOptions = { env: {} }) {
  const { failed, stderr } = await spawn(postgresProgram(name), args, { ...options, buffer: true, timeout: 120_000 });
  if (failed) throw new Error(`${name} failed:\n${stderr}`);
}

export function postgresProgram(name: string) {
  const [newest] = (existsSync(INSTALLED) ? readdirSync(INSTALLED) : [])
    .filter((version) => existsSync(join(INSTALLED, version, "bin", "initdb")))
    .sort((a, b) => Number(b) - Number(a));
  if (!newest) throw new Error("PostgreSQL is missing. Run .ci/install/postgres.");
  return join(INSTALLED, newest, "bin", name);
}
