import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { gate, gatedRepository } from "../support/gates.ts";
import { startLauncher } from "../support/launcher.ts";
import { localProject } from "../support/local.ts";

const recipes = Object.assign(
  {},
  ...[...readFileSync("docs/services.md", "utf8").matchAll(/^```yaml\n(.*?)^```/gms)].map(
    ([, text]) => parse(text).services,
  ),
);

/** Each fails if the key is there already. */
const insert = {
  postgres: `psql "$DATABASE_URL" -qc 'create table if not exists users (id int primary key)' -c 'insert into users values (1)'`,
  redis: 'test "$(redis-cli -u "$REDIS_URL" setnx user 1)" = 1',
};

test.each(["postgres", "redis"] as const)("two rounds at once insert the same key into their own %s", async (name) => {
  const gates = [
    gate("first", insert[name]),
    gate("again", insert[name]),
    gate("twice", `${insert[name]} && echo inserted once && ${insert[name]}`),
  ];
  const services = [{ name, ...recipes[name] }];
  const { round } = await gatedRepository({ "README.md": "" }, { gates, services }, { sandbox: "bubblewrap" });
  for (const { results, verdict } of await Promise.all([round(), round()])) {
    expect(results).toEqual({ first: "passed", again: "passed", twice: "failed" });
    expect(verdict("twice").printed).toContain("inserted once");
  }
});

test("two sandboxes have both servers on the same ports at the same moment", async () => {
  const services = ["postgres", "redis"].map((name) => ({ name, ...recipes[name] }));
  const machines = [await startLauncher("bubblewrap"), await startLauncher("bubblewrap")];
  const script = `${insert.postgres} && ${insert.redis} && echo inserted && until test -e go; do sleep 0.1; done`;
  let inserted = 0;
  const onLine = () => {
    if (++inserted === 2) for (const { dirs } of machines) writeFileSync(join(dirs.worktree, "go"), "");
  };
  const exits = await Promise.all(machines.map(({ sh }) => sh(script, { services, onLine })));
  expect(exits).toMatchObject(Array(2).fill({ code: 0, output: "inserted\n" }));
});

test("in a run, agents and gates side by side each get their own servers, and the planner none", async () => {
  const both = `${insert.postgres} && ${insert.redis}`;
  const { agent, run } = localProject({
    settings: { services: { postgres: recipes.postgres, redis: recipes.redis }, gates: { test: both } },
    server: { sandbox: "bubblewrap" },
  });
  const tasks = ["one", "two"].map((id) => ({ id, title: id, files: [`${id}.txt`] }));
  agent.on("(plan)").does({ shell: 'test -z "$REDIS_URL"', say: `\`\`\`json\n${JSON.stringify({ tasks })}\n\`\`\`` });
  for (const { id } of tasks) agent.on(id).runs(`${both} && echo done >${id}.txt`);
  const result = await run("Add two files");
  expect(result.statuses).toEqual({ one: "landed", two: "landed" });
});

test("an agent is told of a broken service and repairs it, while a gate without it is not run", async () => {
  const { agent, runPlan } = localProject({
    files: { "db.sh": "echo bad option; exit 2" },
    settings: { services: { db: { run: "sh db.sh", ready: 'test -e "$TMPDIR/up"' } }, gates: { test: "true" } },
  });
  agent.on("fix").runs(`cp "$TMPDIR/divisi-services/status.txt" why.txt; echo 'touch "$TMPDIR/up"' >db.sh`);
  const result = await runPlan([{ id: "fix", files: ["db.sh", "why.txt"] }]);
  expect(result.statuses).toEqual({ fix: "landed" });
  expect(agent.calls("fix")[0].prompt).toMatch(/`db`\..* Read \/\S+\/divisi-services\/status\.txt/);
  expect(result.file("why.txt")).toBe("The service `db` exited with status 2.\nThe end of its output:\nbad option\n");
  expect(JSON.stringify(result.events())).toMatch(/"result":"not-run".*"result":"passed"/);
});

test("a service that is never ready is named before the gate's own time runs out, even if `ready` hangs", async () => {
  const services = [{ name: "db", run: "echo starting; sleep 600", ready: "echo asking; sleep 600", env: {} }];
  const gates = [gate("test", "true", { timeoutMs: 10_000 })];
  const { round } = await gatedRepository({ "README.md": "" }, { gates, services }, { sandbox: "bubblewrap" });
  expect((await round()).verdict("test")).toMatchObject({
    result: "not-run",
    printed:
      "[divisi] The service `db` was not ready after 5 s.\nThe end of its output:\nstarting\nThe end of the output of `ready`:\nasking\n",
  });
});
