import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { deployment } from "../support/deployment.ts";
import { type Postgres, startPostgres } from "../support/postgres.ts";
import { waitFor } from "../support/waiting.ts";

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres[Symbol.asyncDispose]());

async function twoRunners(url?: string) {
  const site = await deployment(url ?? (await postgres.freshDatabase()));
  const [one = expect.unreachable(), two = expect.unreachable()] = site.runners;
  return { ...site, one, two };
}

test("a runner gets only the agents that it has, and the status comment names a missing one", async () => {
  const { server, one, two, agent, settings, github, launches, labelledIssue, until, settle } = await twoRunners();
  const missing = { adapter: "generic", command: "not-installed" };
  server.configure({ ...settings, agents: { scripted: missing, rare: missing } });
  one.configure({ ...settings, agents: { scripted: agent.settings(one.name), rare: missing } });
  two.configure({ ...settings, agents: { scripted: missing, rare: agent.settings(two.name) } });
  agent.proposes([
    { id: "special", title: "Special", files: ["special.txt"], agent: "rare" },
    { id: "after", title: "After", files: ["after.txt"], needs: ["special"] },
  ]);

  await server.start();
  const issue = await labelledIssue();
  await until(() => issue.statusComment()?.includes("No runner is online"));
  await one.start();
  await until(() => issue.statusComment()?.includes("No runner has the agent `rare`"));
  await two.start();
  await settle();

  expect(["(plan)", "special", "after"].map(launches)).toEqual([["runner-1 1"], ["runner-2 1"], ["runner-1 1"]]);
  expect(issue.statusComment()).not.toContain("No runner");
  expect(github.conclusions(issue.pull()).divisi).toBe("success");
});

test("a runner that waits for a stopped server can be stopped, or wait on, and the run records no error", async () => {
  const { server, one, two, agent, store, github, labelledIssue, until, settle } = await twoRunners();
  agent.proposes(["a"]);
  await server.start();
  const issue = await labelledIssue();
  await until(() => issue.statusComment());
  expect(await server.stop("SIGTERM")).toBe(0);

  await Promise.all([one.says(/^Work started/), one.start()]);
  const [status] = await Promise.all([one.stop("SIGTERM"), two.says(/^Work started/), two.start()]);
  expect(status).toBe(0);
  await server.start();
  await settle();

  const [{ id } = expect.unreachable()] = await store.runs.list();
  expect((await store.events.read(id)).join()).not.toContain("work.delayed");
  expect(github.conclusions(issue.pull()).divisi).toBe("success");
});

test("a dead runner's attempt is taken over at no cost, and its next start ends the agent that it left", async () => {
  const { server, one, two, agent, github, launches, labelledIssue, until, settle, processes } = await twoRunners();
  const agents = () => processes().filter((command) => command.includes("scripted-agent"));
  agent.proposes(["a"]);
  agent.on("a", one.name).runs("sleep 3600");
  await Promise.all([server.start(), one.start()]);
  const issue = await labelledIssue();
  await until(() => processes().includes("sleep 3600"));

  await one.stop("SIGKILL");
  await two.start();
  await settle();

  expect(launches("a")).toEqual(["runner-1 1", "runner-2 1"]);
  expect(github.conclusions(issue.pull()).divisi).toBe("success");
  expect(agents()).toHaveLength(1);
  await one.start();
  expect(agents()).toEqual([]);
});

test("a frozen runner's late result is ignored, though it comes before its successor's", async () => {
  const { server, one, two, agent, folder, github, launches, labelledIssue, until, settle } = await twoRunners();
  agent.proposes(["a"]);
  for (const { name } of [one, two])
    agent.on("a", name).runs(`${waitFor(join(folder, `${name}.go`))}; echo ${name} > a.txt`);
  await Promise.all([server.start(), one.start()]);
  const issue = await labelledIssue();
  await until(() => launches("a").length === 1);

  one.signal("SIGSTOP");
  writeFileSync(join(folder, `${one.name}.go`), "");
  await two.start();
  await until(() => launches("a").length === 2);
  one.signal("SIGCONT");
  expect(await one.stop("SIGTERM")).toBe(0);
  writeFileSync(join(folder, `${two.name}.go`), "");
  await settle();

  expect(launches("a")).toEqual(["runner-1 1", "runner-2 1"]);
  expect(await github.file(issue.runBranch, "a.txt")).toBe("runner-2\n");
});

test("a runner fetches a private repository, yet no token or key ever reaches the database", async () => {
  const { url, sent } = await recordedDatabase();
  const { server, one, agent, standIn, github, labelledIssue, settle } = await twoRunners(url);
  agent.proposes(["a"]);
  await Promise.all([server.start(), one.start()]);
  const issue = await labelledIssue();
  await settle();

  expect(github.conclusions(issue.pull()).divisi).toBe("success");
  expect(sent()).toContain("sourceFor");
  const tokens = [...standIn.tokens.keys()];
  expect(tokens.length).toBeGreaterThan(1);
  const secrets = [...tokens, standIn.app.webhookSecret, standIn.app.privateKey.split("\n")[2] ?? ""];
  const forms = secrets.flatMap((secret) => [secret, Buffer.from(secret).toString("hex")]);
  expect(forms.filter((form) => sent().includes(form))).toEqual([]);
});

/** A new database behind a relay that keeps all that its clients send, since a row may be there only for a moment. */
async function recordedDatabase() {
  const url = new URL(await postgres.freshDatabase());
  const port = Number(url.port);
  const streams: Buffer[][] = [];
  const relay = createServer({ noDelay: true }, (client) => {
    const database = connect({ port, host: url.hostname, noDelay: true });
    const chunks: Buffer[] = [];
    streams.push(chunks);
    client.on("data", (chunk) => chunks.push(chunk)).on("error", () => database.destroy());
    database.on("error", () => client.destroy());
    client.pipe(database).pipe(client);
  }).listen(0, url.hostname);
  await once(relay, "listening");
  onTestFinished(() => void relay.close());
  url.port = String((relay.address() as AddressInfo).port);
  return { url: url.href, sent: () => Buffer.concat(streams.flat()).toString("latin1") };
}

test("a runner's checkout has the tags, `origin`, and the private submodules that `readAlso` grants", async () => {
  const { server, one, agent, settings, standIn, github, labelledIssue, settle } = await twoRunners();
  const names = ["acme/granted", "other/granted", "acme/not-installed", "acme/not-listed"];
  const readAlso = ["Acme/granted", "other/granted", "acme/not-installed", "acme/gone"];
  server.configure({ ...settings, agents: { scripted: agent.settings("server") }, readAlso });
  const links = [];
  for (const name of names) {
    const library = await standIn.addRepository({ name, files: { code: "" }, installed: !name.endsWith("installed") });
    links.push(`M 160000 ${library.sha("main")} ${name}\n`);
  }
  const { git, branches } = github.record;
  const input = `commit refs/heads/main\ncommitter m <m> 1 +0000\ndata 0\nfrom ${github.sha("main")}\n${links.join("")}`;
  await git.run(["fast-import", "--quiet"], { input });
  branches.set("main", await git.run(["rev-parse", "main"]));
  await git.run(["tag", "v1", "main"]);
  const checks = [
    "git describe --tags",
    `test "$(git remote get-url origin)" = ${github.cloneUrl}`,
    'test "$(git rev-parse origin/main)" = "$DIVISI_BASE"',
    'test "$(echo */*/code)" = "acme/granted/code other/granted/code"',
  ];
  await github.maintainer.pushes("main", {
    ".gitmodules": names.map((name) => `[submodule "${name}"]\npath = ${name}\nurl = ../../${name}.git\n`).join(""),
    ".github/divisi.yml": JSON.stringify({ gates: { test: checks.join(" && ") } }),
  });
  agent.proposes(["a"]);

  await Promise.all([server.start(), one.start()]);
  const issue = await labelledIssue();
  await settle();

  expect(github.conclusions(issue.pull())).toMatchObject({ divisi: "success" });
  const remedies = issue.pull().body.matchAll(/`(\w+\/[\w-]+)`: This submodule is missing: .*`readAlso` in server/g);
  expect([...remedies].map(([, path]) => path).sort()).toEqual(["acme/not-installed", "acme/not-listed"]);
});
