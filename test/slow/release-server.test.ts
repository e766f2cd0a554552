import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { expectStillOffered, shapeOf } from "../release/offers.ts";
import { divisi, homeFiles, parseLines, releases } from "../release/releases.ts";
import { steadyPort } from "../support/ports.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { Service } from "../support/service.ts";
import { until } from "../support/waiting.ts";
import { startCheckedGitHub } from "../support/world/github.ts";

test.each(releases)("set up as for %s, the server keeps its routes, comment commands and markers", async (release) => {
  const folder = scratch({ "exit-missing": "1" });
  const standIn = await startCheckedGitHub();
  const port = await steadyPort();
  const url = `http://127.0.0.1:${port}`;
  const { PRIVATE_KEY, ...app } = standIn.env();
  const admin = { DIVISI_ADMIN_TOKEN: "the-admin-token", DIVISI_PUBLIC_URL: url };
  const dotenv = { ...app, ...admin, PRIVATE_KEY_PATH: "app.key", HOST: "127.0.0.1", PORT: port };
  const server = new Service("server", { folder, args: ["serve"], env: {} });
  writeFiles(server.home, {
    ...homeFiles(release, folder),
    "app.key": PRIVATE_KEY,
    ".env": Object.entries(dotenv)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(""),
  });
  onTestFinished(async () => void (await server.stop("SIGTERM")));
  standIn.deliverTo(url);
  await server.start();

  const settings = JSON.stringify({ attempts: 1, gates: { test: "true" } });
  const github = await standIn.addRepository({ files: { ".github/divisi.yml": settings } });
  const { maintainer, reader } = github;
  type Issue = Awaited<ReturnType<typeof maintainer.opensIssue>>;
  const offered: string[] = [];
  /** Does something, and waits for a new comment with this marker. */
  async function answered(issue: Issue, marker: string, act: () => Promise<unknown>) {
    const found = () => issue.comments.filter(({ body }) => body.startsWith(`<!-- divisi:${marker}:`));
    const before = found().length;
    await act();
    await expect
      .poll(() => found().length, { timeout: 60_000, message: `a comment ${marker}` })
      .toBeGreaterThan(before);
    return found().at(-1)?.body ?? "";
  }
  const say = (issue: Issue, text: string, marker: string) =>
    answered(issue, marker, () => maintainer.comments(issue, text));
  const plan = (...ids: string[]) =>
    `\`\`\`divisi-plan\n${JSON.stringify({ tasks: ids.map((id) => ({ id, files: `${id}.txt` })) })}\n\`\`\``;

  const issue = await maintainer.opensIssue("Add things", { body: plan("present", "missing") });
  await say(issue, "/orchestrate plan --agent priced --model small --budget 5", "plan");
  await say(issue, "/orchestrate approve", "result");
  const status = JSON.parse((await divisi(server.home, ["status", "--json"])).stdout);
  expectStillOffered("json-with-a-server", shapeOf("status $", status));
  const { run } = status.runs[0];
  const pull = github.pulls()[0] ?? expect.unreachable();
  const named = (text: string) => text.replace(/\d{8}-\d{6}-[0-9a-f]{6}/g, "RUN");
  for (const { name, externalId, conclusion, buttons, detailsUrl } of github.checks(pull)) {
    offered.push(
      `check "${name}" is ${named(externalId)}, ${conclusion}, and links to ${named(detailsUrl.replace(url, ""))}`,
    );
    offered.push(...buttons.map(({ identifier }) => `check "${name}" has the button ${identifier}`));
  }
  offered.push(`branch ${named(pull.head.branch)}`, `a partial pull request is a draft: ${pull.draft}`);

  expect(await say(issue, "/orchestrate status", "answer")).toContain(run);
  const help = await say(issue, "/orchestrate help", "answer");
  offered.push(...(help.match(/\/orchestrate \w+|--\w+/g) ?? []).map((words) => `help lists ${words}`));
  await answered(pull, "no-access", () => reader.comments(pull, "/orchestrate retry"));
  rmSync(join(folder, "exit-missing"));
  await say(pull, "/orchestrate retry missing", "result");
  await say(pull, "/orchestrate drop missing", "result");
  await maintainer.commentsOnLine(pull, { path: "present.txt", line: 1, body: "Say more." });
  await say(pull, "/orchestrate fix", "result");
  await say(pull, `/orchestrate Add more\n\n${plan("more")}`, "result");
  for (const path of await github.files(pull)) {
    if (!/^\.divisi\/audit\/[^.]+\.jsonl$/.test(path)) continue;
    const { command, plan, policy } = parseLines((await github.file(pull, path)) ?? "")[0].data;
    offered.push(`a run of "${command}" for ${plan.tasks.map(({ id }: { id: string }) => id)}`);
    const { agent, model } = policy.routing.command;
    if (command === "plan") offered.push(`the options gave ${agent}, ${model} and ${policy.budgetUsd}`);
  }

  writeFiles(folder, { "hold-held": "" });
  const other = await maintainer.opensIssue("Add other things", { body: plan("held") });
  await answered(other, "status", () => maintainer.labels(other, "orchestrate"));
  await maintainer.comments(other, "/orchestrate cancel");
  await until(async () => (await (await fetch(`${url}/metrics`)).text()).includes('status="cancelled"'));

  const written = [issue, pull].flatMap(({ body, comments }) => [body, ...comments.map((comment) => comment.body)]);
  const markers = [...written, ...pull.reviewComments.map(({ body }) => body)].join().match(/<!-- divisi:\S+ -->/g);
  offered.push(...(markers ?? []).map((marker) => `marker ${named(marker).replace(/\d+/g, "ID")}`));
  expectStillOffered("github", offered);

  const bearer = { authorization: `Bearer ${admin.DIVISI_ADMIN_TOKEN}` };
  const pages = ["/", "/runners", "/spend", ...["", "/audit", "/work/present.1"].map((rest) => `/runs/${run}${rest}`)];
  const routes: string[] = [];
  async function request(who: string, path: string, init: RequestInit) {
    const response = await fetch(url + path, { redirect: "manual", ...init });
    const type = response.ok ? ` ${response.headers.get("content-type")?.split(";")[0]}` : "";
    routes.push(`${init.method ?? "GET"} ${named(path)} ${who} gives ${response.status}${type}`);
    return response.text();
  }
  for (const path of ["/healthz", "/metrics", ...pages]) await request("from anyone", path, {});
  for (const path of [...pages, "/runs/unknown"]) await request("with the token", path, { headers: bearer });
  await request("with the token", "/", {
    method: "POST",
    body: new URLSearchParams({ token: admin.DIVISI_ADMIN_TOKEN }),
  });
  const event = { "x-github-event": "issues", "x-github-delivery": "1", "x-hub-signature-256": "sha256=0" };
  const headers = { ...event, "content-type": "application/json" };
  await request("with a wrong signature", "/api/github/webhooks", { method: "POST", headers, body: "{}" });
  const metrics = await request("with the token", "/metrics", { headers: bearer });
  routes.push(...(metrics.match(/(?<=^# TYPE ).*/gm) ?? []).map((declared) => `metric ${declared}`));
  for (const [, name, labels = ""] of metrics.matchAll(/^(\w+)\{(.*)\}/gm)) {
    // Which runs and jobs there are just now is a matter of timing.
    for (const [pair, key] of labels.matchAll(/(\w+)="[^"]*"/g)) {
      routes.push(`metric ${name} has ${/^(lane|state|result)$/.test(key) ? pair : key}`);
    }
  }
  expectStillOffered("http", routes);
});
