// Leaves runs in every stage, kills the built server, and saves its store and its GitHub. See README.md.
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "libsql";
import { createCluster } from "../support/cluster.ts";
import { postgresProgram, startPostgres } from "../support/postgres.ts";
import { saveGitHub } from "./github-state.ts";
import { agentCalls, divisi, fixturePath, homeFiles, root } from "./releases.ts";

const [release = "", engine = ""] = process.argv.slice(2);
if (!["sqlite", "postgres"].includes(engine)) throw new Error("Usage: record-store.ts RELEASE sqlite|postgres");
const output = (name: string) => fixturePath(release, engine, name);
// A fixed path, since the gate's command names it and stays in the logs.
const folder = "/tmp/divisi-release-sample";
const project = join(folder, "project");
mkdirSync(folder);

// While the file `future` exists, a starting server dates its events in 2100, so that a wait for approval lasts.
write(
  join(folder, "clock.cjs"),
  `const { toISOString } = Date.prototype;
  if (require("node:fs").existsSync("${folder}/future"))
    Date.prototype.toISOString = function () { return toISOString.call(this).replace(/^20\\d\\d/, "2100"); };`,
);
const postgres = engine === "postgres" ? await startPostgres() : null;
const databaseUrl = (await postgres?.freshDatabase()) ?? null;
const database: Record<string, string> = databaseUrl ? { DIVISI_DATABASE_URL: databaseUrl } : {};
const cluster = await createCluster({
  folder,
  databaseUrl,
  settings: {},
  env: { NODE_OPTIONS: `--require ${folder}/clock.cjs` },
});
const { standIn, store, server, runners } = cluster;
try {
  await record();
} finally {
  await cluster[Symbol.asyncDispose]();
  await postgres?.[Symbol.asyncDispose]();
  rmSync(folder, { recursive: true });
}

async function record() {
  for (const { home } of cluster.services) {
    for (const [path, content] of Object.entries(homeFiles(release, folder))) write(join(home, path), content);
  }
  const gate = `while [ -e slow-gate.txt ] && [ -e ${folder}/hold-gate ]; do sleep 0.1; done`;
  const settings = JSON.stringify({ approval: "never", attempts: 1, gates: { test: gate } });
  const github = await standIn.addRepository({ files: { ".github/divisi.yml": settings } });
  const { maintainer, reader } = github;
  type Issue = Awaited<ReturnType<typeof maintainer.opensIssue>>;
  const says = (issue: Issue, pattern: RegExp) =>
    until(`${pattern} on "${issue.title}"`, () => issue.comments.some(({ body }) => pattern.test(body)));
  const called = (task: string) => until(`a call for ${task}`, () => agentCalls(folder).includes(task));
  const logged = (issue: Issue, type: string) =>
    until(`${type} for "${issue.title}"`, async () => {
      const [run] = await store.runs.list({ repository: github.record.fullName, issue: issue.number });
      return run && (await store.events.read(run.id)).some((line) => JSON.parse(line).type === type);
    });
  const idle = () =>
    until("an idle queue", async () => (await store.jobs.counts()).every(({ due, active }) => due + active === 0));
  async function ask(title: string, body: string, command?: string) {
    const issue = await maintainer.opensIssue(title, { body });
    await (command ? maintainer.comments(issue, command) : maintainer.labels(issue));
    return issue;
  }
  const newestPull = () => github.pulls().at(-1) as ReturnType<typeof github.pulls>[number];
  for (const held of ["second", "follow-up", "gate", "reported", "local-second"]) write(`${folder}/hold-${held}`, "");
  write(`${folder}/exit-missing`, "1");
  write(`${folder}/exit-limited`, "75");

  write(`${folder}/future`, "");
  await Promise.all([server.start(), runners[0]?.start()]);
  const approval = await ask("Awaits approval", plan("approved"), "/orchestrate plan");
  await says(approval, /^<!-- divisi:plan:/);
  await logged(approval, "base.gated");
  await idle();
  await server.stop("SIGTERM");
  rmSync(`${folder}/future`);

  // The server is down, so it has to ask for this webhook again.
  const partial = await ask("Landed in part", plan({ id: "present", agent: "priced" }, "missing"));
  const webhook = standIn.webhooks.deliveries.at(-1);
  await server.start();
  await says(partial, /^<!-- divisi:result:/);
  const draft = newestPull();
  await maintainer.edits(draft, { body: draft.body.replace("<!-- divisi:/changes -->", "A person's line.\n$&") });
  await reader.comments(draft, "/orchestrate retry");
  await says(draft, /^<!-- divisi:no-access:/);
  await maintainer.commentsOnLine(draft, { path: "present.txt", line: 1, body: "Say more." });
  await maintainer.comments(draft, "/orchestrate fix");
  await says(draft, /^<!-- divisi:result:/);

  const cancelled = await ask("Cancelled", plan("unwanted"), "/orchestrate plan");
  await says(cancelled, /^<!-- divisi:plan:/);
  await maintainer.comments(cancelled, "/orchestrate cancel");
  await logged(cancelled, "run.sealed");
  await idle();

  const firstPush = standIn.faults.hold(/^git push/);
  const refused = await ask("Push refused", plan("refused"));
  await logged(refused, "run.sealed");
  github.record.rules = [{ type: "creation" }];
  firstPush.release();
  await says(refused, /^<!-- divisi:refusal-/);
  github.record.rules = [];
  standIn.faults.clear();

  await says(await ask("Command waits its turn", plan("opening")), /^<!-- divisi:result:/);
  const busy = newestPull();
  await maintainer.comments(busy, `/orchestrate Add more\n\n${plan("follow-up")}`);
  await called("follow-up");
  await maintainer.comments(busy, `/orchestrate Add yet more\n\n${plan("next-in-turn")}`);
  await says(busy, /^<!-- divisi:waiting:/);

  await ask("Agent at work", "Do three things.");
  await called("second");

  const checks = standIn.faults.hold(/^POST .*check-runs$/);
  await ask("Half published", plan("published"));
  await checks.reached;

  execFileSync("git", ["clone", "--quiet", github.record.git.folder, project]);
  write(`${folder}/plan.json`, tasksOf("local-first", { id: "local-second", needs: ["local-first"] }));
  const local = spawn(process.execPath, [join(root, "dist/divisi.js"), "run", "Local", "--plan", "../plan.json"], {
    cwd: project,
    env: { PATH: process.env.PATH, HOME: server.home, DIVISI_HOME: server.home, ...database },
  });
  await called("local-second").finally(() => local.kill("SIGKILL"));

  await logged(await ask("Gate at work", plan("slow-gate")), "gates.started");
  await logged(await ask("Waits for quota", plan({ id: "limited", agent: "limited" })), "wait.started");
  await ask("Result on its way", plan("reported"));
  await called("reported");
  await says(await ask("Waits for a runner", plan("queued")), /^<!-- divisi:status:/);

  const access = standIn.faults.hold(/\/permission$/);
  const unread = await ask("Webhook not yet handled", plan("unread"));
  await access.reached;
  await maintainer.comments(unread, "/orchestrate help");

  await server.stop("SIGKILL");
  if (runners[0]) {
    // A runner's facts travel as jobs, which now wait for the server.
    rmSync(`${folder}/hold-reported`);
    write(`${folder}/hold-queued`, "");
    await called("queued");
    await runners[0].stop("SIGKILL");
  }

  const placeholders = (text: string) => text.replaceAll(standIn.url, "{{GITHUB}}").replaceAll(project, "{{PROJECT}}");
  write(output("store.sql"), placeholders(databaseUrl ? dumpPostgres(databaseUrl) : dumpSqlite()));
  const { guid, event, action, installationId, repositoryId, payload } = webhook ?? {};
  const handledWebhook = JSON.parse(
    placeholders(JSON.stringify({ guid, event, action, installationId, repositoryId, payload })),
  );
  const saved = saveGitHub(standIn, github, output("repository.bundle"));
  write(output("github.json"), `${JSON.stringify(saved, null, 1)}\n`);
  write(output("webhook.json"), `${JSON.stringify(handledWebhook)}\n`);
  const { runs } = JSON.parse((await divisi(server.home, ["status", "--json", "--limit", "99"], database)).stdout);
  write(output("runs.json"), `${JSON.stringify(runs, null, 1)}\n`);
}

function tasksOf(...tasks: (string | { id: string; agent?: string; needs?: string[] })[]) {
  const given = tasks.map((task) => (typeof task === "string" ? { id: task } : task));
  return JSON.stringify({ tasks: given.map((task) => ({ ...task, files: [`${task.id}.txt`] })) });
}

function plan(...tasks: Parameters<typeof tasksOf>) {
  return `\`\`\`divisi-plan\n${tasksOf(...tasks)}\n\`\`\``;
}

function dumpPostgres(url: string) {
  const options = ["--inserts", "--no-owner", "--no-privileges", url];
  const dump = execFileSync(postgresProgram("pg_dump"), options, { encoding: "utf8", maxBuffer: 2 ** 26 });
  // Without psql's own commands, any client can load it.
  return dump.replace(/^(\\(un)?restrict .*|--( .*)?)\n+/gm, "");
}

function dumpSqlite() {
  const file = new Sqlite(join(server.home, "store.db"));
  const column = (sql: string) => file.prepare(sql).pluck().all([]) as string[];
  const definitions = column("select sql from sqlite_schema where name not like 'sqlite_%' order by rowid");
  const tables = column("select name from sqlite_schema where type = 'table' and name != 'sqlite_sequence'");
  const rows = tables.flatMap((table) => {
    const values = column(`select name from pragma_table_info('${table}')`).map((name) => `quote("${name}")`);
    return column(`select ${values.join(" || ', ' || ")} from ${table}`).map(
      (row) => `INSERT INTO ${table} VALUES (${row})`,
    );
  });
  return [...definitions, ...rows].map((statement) => `${statement};\n`).join("");
}

function write(path: string, content: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

async function until(what: string, condition: () => unknown) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(50)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
  }
}
