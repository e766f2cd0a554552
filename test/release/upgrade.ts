import { createHash } from "node:crypto";
import { join } from "node:path";
import Sqlite from "libsql";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { checkSealedRuns } from "../support/audit.ts";
import { execute } from "../support/command.ts";
import { steadyPort } from "../support/ports.ts";
import { queryOnce } from "../support/postgres.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { Service } from "../support/service.ts";
import { startCheckedGitHub } from "../support/world/github.ts";
import { restoreGitHub } from "./github-state.ts";
import { agentCalls, divisi, fixtureJson, fixturePath, fixtureText, homeFiles } from "./releases.ts";

type Row = Record<string, string>;

const eventually = <Value>(look: () => Value) => expect.poll(look, { timeout: 200_000, interval: 50 });

/** The home and the store that record-store.ts left: in the database at `url`, or else in SQLite. */
export async function restoreHome(release: string, url: string | null, githubUrl = "http://github.invalid") {
  const engine = url ? "postgres" : "sqlite";
  const folder = scratch();
  const [home, project] = [join(folder, "server"), join(folder, "project")];
  const filledIn = (name: string) =>
    fixtureText(release, `${engine}/${name}`).replaceAll("{{GITHUB}}", githubUrl).replaceAll("{{PROJECT}}", project);
  writeFiles(home, homeFiles(release, folder));
  const query = await load(filledIn("store.sql"), home, url);
  const events = await query("select run, line from events order by run, seq");
  const blobs = await query("select digest from blobs");
  const spend = await query("select day, repository, agent, usd from spend");
  const database: Record<string, string> = url ? { DIVISI_DATABASE_URL: url } : {};
  const json = async (...args: string[]) => JSON.parse((await divisi(home, [...args, "--json"], database)).stdout);
  const runs: { run: string; title: string; endedAt: string | null }[] = fixtureJson(release, `${engine}/runs.json`);
  const runOf = (title: string) => runs.findLast((run) => run.title === title)?.run ?? expect.unreachable(title);

  /** All that the release stored is still there, and every sealed log verifies and replays. */
  async function expectNothingLost() {
    expect(JSON.stringify(await json("logs", runOf("Landed in part")))).toContain("Working on present.");
    const store = await openStore({ home, databaseUrl: url });
    onTestFinished(() => store.close());
    for (const { run, endedAt } of runs) {
      const stored = events.filter((event) => event.run === run).map(({ line }) => line);
      expect((await store.events.read(run)).slice(0, endedAt ? undefined : stored.length)).toEqual(stored);
    }
    for (const { digest } of blobs) {
      const content = (await store.blobs.get(digest)) ?? "gone";
      expect(createHash("sha256").update(content).digest("hex")).toBe(digest);
    }
    for (const row of spend) expect(await store.spend.summary(row.day)).toMatchObject([row]);
    await checkSealedRuns(store, home);
  }

  return { folder, project, database, runs, runOf, filledIn, json, expectNothingLost };
}

/** Gives a way to query the dump before any of today's code has touched it. */
async function load(dump: string, home: string, url: string | null): Promise<(sql: string) => Promise<Row[]>> {
  if (url) {
    await queryOnce(url, dump);
    return (sql) => queryOnce(url, sql);
  }
  const file = new Sqlite(join(home, "store.db"));
  onTestFinished(() => void file.close());
  file.exec(`begin; ${dump} commit`);
  return async (sql) => file.prepare(sql).all([]) as Row[];
}

/** Starts today's server on the store and the GitHub that record-store.ts left, and has it finish every run. */
export async function expectToFinishRuns(release: string, url: string | null) {
  const engine = url ? "postgres" : "sqlite";
  const bundle = fixturePath(release, engine, "repository.bundle");
  const standIn = await startCheckedGitHub();
  const github = await restoreGitHub(standIn, fixtureJson(release, `${engine}/github.json`), bundle);
  const restored = await restoreHome(release, url, standIn.url);
  const { folder, project, database, runs, runOf, filledIn, json } = restored;
  await execute("git", ["clone", "--quiet", "--branch", "main", bundle, project]);
  expect(await json("status", "--limit", "99")).toMatchObject({ runs });

  const port = await steadyPort();
  const env = { ...database, ...standIn.env(), HOST: "127.0.0.1", PORT: String(port) };
  const server = new Service("server", { folder, args: ["serve"], env });
  const complaints: object[] = [];
  server.on("line", (line) => Number(line.level) >= 40 && complaints.push(line));
  onTestFailed(() => console.error(complaints.slice(0, 10)));
  onTestFinished(async () => void (await server.stop("SIGTERM")));
  standIn.deliverTo(`http://127.0.0.1:${port}`);
  await server.start();

  const { maintainer, reader, record } = github;
  const issueOf = (title: string) => record.issues.find((issue) => issue.title === title) ?? expect.unreachable(title);
  const pullsOf = (title: string) =>
    github.pulls().filter(({ head }) => head.branch.startsWith(`divisi/issue-${issueOf(title).number}-`));
  const pullOf = (title: string) => pullsOf(title)[0] ?? expect.unreachable(title);
  const saidOn = ({ comments }: ReturnType<typeof issueOf>) =>
    comments.filter(({ author }) => author === standIn.app.bot).map(({ body }) => body);
  const markersOn = (title: string) => saidOn(issueOf(title)).map((body) => /^<!-- divisi:([a-z]+)/.exec(body)?.[1]);
  const partial = pullOf("Landed in part");

  standIn.webhooks.redeliver(JSON.parse(filledIn("webhook.json")));
  await maintainer.comments(issueOf("Landed in part"), "/orchestrate status");
  await reader.comments(partial, "/orchestrate retry");
  await maintainer.presses(github.check(partial, "divisi / missing"), "Retry");
  await maintainer.comments(issueOf("Awaits approval"), "/orchestrate approve");
  await maintainer.comments(issueOf("Push refused"), "/orchestrate retry");
  const local = await json("run", "--resume", runOf("Local"));

  const landed = {
    "Awaits approval": ["approved"],
    "Landed in part": ["fix-review", "missing", "present"],
    "Push refused": ["refused"],
    "Command waits its turn": ["follow-up", "next-in-turn", "opening"],
    "Agent at work": ["first", "second", "third"],
    "Half published": ["published"],
    "Gate at work": ["slow-gate"],
    "Waits for quota": ["limited"],
    "Result on its way": ["reported"],
    "Waits for a runner": ["queued"],
    "Webhook not yet handled": ["unread"],
  };
  for (const [title, tasks] of Object.entries(landed)) {
    const green = Object.fromEntries(["divisi", ...tasks.map((task) => `divisi / ${task}`)].map((n) => [n, "success"]));
    await eventually(() => ({ [title]: pullsOf(title).map((pull) => github.conclusions(pull)) })).toMatchObject({
      [title]: [green],
    });
    expect(await github.files(pullOf(title))).toEqual(expect.arrayContaining(tasks.map((task) => `${task}.txt`)));
  }
  await eventually(() => partial.draft).toBe(false);
  // The release's comments are found by their markers and edited, and its handled webhook starts nothing.
  await eventually(() => markersOn("Half published")).toEqual(["status", "result"]);
  await eventually(() => markersOn("Agent at work")).toEqual(["status", "result"]);
  await eventually(() => markersOn("Landed in part")).toEqual(["status", "result", "answer"]);
  await eventually(() => markersOn("Webhook not yet handled").sort()).toEqual(["answer", "result", "status"]);
  // The stop waits for what is still being written to GitHub.
  expect(await server.stop("SIGTERM")).toBe(0);
  expect(local).toMatchObject({ status: "succeeded", run: runOf("Local") });
  expect(pullsOf("Cancelled")).toEqual([]);

  // On PostgreSQL, `reported` had finished, and its result waited in the queue.
  const cutOff = ["follow-up", "second", "local-second", "limited", "queued", ...(url ? [] : ["reported"])];
  const unstarted = ["approved", "missing", "next-in-turn", "third", "unread"];
  expect(agentCalls(folder).sort(), "the attempts paid for").toEqual([...cutOff, ...unstarted].sort());

  expect(saidOn(partial).filter((body) => body.includes("`reader`"))).toHaveLength(1);
  // The release's sections of the description are replaced, and the line that a person put among them is kept.
  expect(partial.body.match(/<!-- divisi:changes -->|A person's line\./g)).toHaveLength(2);
  const [, described] = /<!-- divisi:changes -->(.*)<!-- divisi:\/changes -->/s.exec(partial.body) ?? [];
  expect(described).toContain("missing");
  expect(partial.body.replace(/<!-- divisi:(\w+) -->.*<!-- divisi:\/\1 -->/gs, "").trim()).toBe("A person's line.");

  const after: { runs: { endedAt: string | null }[] } = await json("status", "--limit", "99");
  expect(after.runs.filter(({ endedAt }) => !endedAt)).toEqual([]);
  await restored.expectNothingLost();
}
