import { join } from "node:path";
import { format } from "node:util";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { loadOperatorSettings } from "../../src/config/operator.ts";
import { type RunningServer, startServer } from "../../src/server/server.ts";
import { openStore } from "../../src/store/open.ts";
import { errorMessage } from "../../src/util/errors.ts";
import type { Log } from "../../src/util/log.ts";
import type { RepositoryOptions } from "../../testkit/github/actions/repositories.ts";
import type { Files } from "../../testkit/github/git/write.ts";
import type { GitHubStandIn } from "../../testkit/github/stand-in.ts";
import { type IdleOptions, untilIdle } from "../../testkit/idle.ts";
import { Script } from "../../testkit/script.ts";
import { checkSealedRuns } from "./audit.ts";
import { scratch, writeFiles } from "./scratch.ts";
import { type ServerChanges, serverFile } from "./server-file.ts";
import { until } from "./waiting.ts";
import { startCheckedGitHub } from "./world/github.ts";
import { viewOf, WorldPerson } from "./world/people.ts";

export interface RepositoryContents {
  files?: Files;
  /** `.github/divisi.yml`; null for none. */
  settings?: object | null;
  /** Short for `settings.gates`. By default there is one gate, which passes. */
  gates?: object;
  repository?: Omit<RepositoryOptions, "files">;
}

export interface WorldOptions extends RepositoryContents {
  server?: ServerChanges;
  env?: Record<string, string>;
  runner?: boolean;
}

export type World = Awaited<ReturnType<typeof startWorld>>;

/**
 * The real server, in this process, as the App of a repository on the GitHub stand-in, with real git and gates and a
 * scripted agent. At the end, every sealed run is verified and replayed.
 * `github` is that repository, and `standIn` the whole site, with its faults and request log.
 */
export async function startWorld(options: WorldOptions = {}) {
  const folder = scratch({ "home/.keep": "" });
  const home = join(folder, "state");
  const agent = new Script(join(folder, "script"));
  const standIn = await startCheckedGitHub();
  const addRepository = (contents: RepositoryContents) => repositoryWithPeople(standIn, contents);
  const first = await addRepository(options);
  const logged: { level: string; message: string; fields: object }[] = [];
  const ended = new AbortController();
  const basics = {
    PATH: process.env.PATH,
    HOME: join(folder, "home"),
    DIVISI_HOME: home,
    HOST: "127.0.0.1",
    PORT: "0",
  };
  const env = { ...basics, ...standIn.env(), ...options.env };
  let running: RunningServer | undefined;

  const server = () => running ?? expect.unreachable("The server is stopped.");

  /** `changes` are laid over the world's first server.yml. */
  async function start(changes: ServerChanges = {}) {
    writeFiles(home, { "server.yml": serverFile(agent, { ...options.server, ...changes }) });
    const settings = loadOperatorSettings({ env });
    running = await startServer({ settings, runner: options.runner ?? true, log: logInto(logged) });
    standIn.deliverTo(running.url);
  }

  async function stop(graceMs = 0) {
    const stopping = running?.stop(graceMs);
    running = undefined;
    await stopping;
  }

  async function dispose() {
    if (ended.signal.aborted) return;
    ended.abort();
    await stop();
    // Soft, so that these never hide the failure that ended a test early.
    expect.soft(forbiddenPushes(standIn), "force pushes and pushes to a default branch").toEqual([]);
    expect.soft(await checkLogs(env).catch(errorMessage), "verifying and replaying the sealed runs").toBeUndefined();
  }

  onTestFinished(dispose);
  onTestFailed(() => {
    const serious = logged.filter(({ level }) => level === "warn" || level === "error");
    for (const { level, message, fields } of serious.slice(0, 10)) console.error(format(level, message, fields));
  });
  await start();
  // The server's first catch-up must not redeliver a webhook that the test goes on to lose.
  await until(() => standIn.requests.some(({ path, status }) => path.includes("/app/hook/deliveries") && status));

  return {
    ...first,
    standIn,
    faults: standIn.faults,
    agent,
    planner: agent,
    folder,
    home,
    env,
    logged,
    addRepository,
    get url() {
      return server().url;
    },
    get store() {
      return server().store;
    },
    /** Waits until nothing more happens without a person. While an agent hangs, pass `{ ignoring: ["agents"] }`. */
    settle: (quiet: IdleOptions = {}) => untilIdle(standIn, server().store, { signal: ended.signal, ...quiet }),
    until,
    start,
    /** Webhooks fail until it starts again. */
    stop,
    async restart(changes?: ServerChanges) {
      await stop();
      await start(changes);
    },
    [Symbol.asyncDispose]: dispose,
  };
}

async function repositoryWithPeople(standIn: GitHubStandIn, contents: RepositoryContents) {
  const { files, settings = {}, gates = { test: "true" }, repository } = contents;
  const settingsFile = settings && { ".github/divisi.yml": JSON.stringify({ gates, ...settings }) };
  const github = await standIn.addRepository({
    ...repository,
    files: { "README.md": "# Widgets\n", ...settingsFile, ...files },
  });
  const person = (login: string) => new WorldPerson(github.record, login);
  return {
    github,
    person,
    maintainer: person("maintainer"),
    triager: person("triager"),
    reader: person("reader"),
    outsider: person("outsider"),
    bot: person(github.bot.login),
    pulls: () => github.pulls().map(viewOf),
  };
}

async function checkLogs(env: Record<string, string | undefined>) {
  const { home, databaseUrl } = loadOperatorSettings({ env });
  const store = await openStore({ home, databaseUrl });
  await checkSealedRuns(store, home, env.DIVISI_AUDIT_KEY).finally(() => store.close());
}

function forbiddenPushes({ pushes, app, repositories }: GitHubStandIn) {
  const defaultBranchOf = (name: string) => repositories.find(({ fullName }) => fullName === name)?.defaultBranch;
  return pushes.filter(
    ({ by, forced, repository, branch }) => by === app.bot.login && (forced || branch === defaultBranchOf(repository)),
  );
}

function logInto(lines: object[]): Log {
  const at = (level: string) => (fields: object, message: string) => void lines.push({ level, message, fields });
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}
