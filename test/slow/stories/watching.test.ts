import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { localProject } from "../../support/local.ts";
import { until, waitFor } from "../../support/waiting.ts";

test("`status`, `logs` and `live` follow a run from another process", async () => {
  const project = localProject({ settings: { gates: { test: "echo gate speaks" } } });
  const [launched, go] = [join(project.folder, "launched"), join(project.folder, "go")];
  project.agent.on("a").does({
    files: { "a.txt": "" },
    shell: `touch ${launched}; ${waitFor(go)}`,
    say: "\u001b[31mred\u001b[0m words",
  });
  const running = project.start("run", "Add a", "--plan", project.planFile(["a"]));
  const [, id = ""] = await running.saw(/^Run (\S+)$[\s\S]*a: started/m);
  const [followed, watched] = [project.divisi("logs", "--follow", "--json"), project.divisi("live", id)];

  await until(() => existsSync(launched));
  const during = JSON.parse((await project.divisi("status", id, "--json")).stdout);
  writeFileSync(go, "");
  await running.ended;

  expect(during).toMatchObject({ run: id, status: "running", title: "Add a", tasks: [{ id: "a", status: "running" }] });
  expect(JSON.parse((await followed).stdout)).toEqual(
    expect.arrayContaining([
      { kind: "output", work: "gates-1", text: "gate speaks" },
      expect.objectContaining({ type: "run.ended" }),
    ]),
  );
  expect((await watched).stdout).toContain("[a.1] red words\n");
  expect((await watched).stdout).toContain("a: landed");
  expect((await project.divisi("status")).stdout).toMatch(new RegExp(`${id} +succeeded +unknown .* Add a`));
});

test("a watcher ends quietly when its reader has gone, as behind `| head`", async () => {
  const project = localProject();
  project.agent.on("a").does({ hang: true });
  await project.start("run", "--plan", project.planFile(["a"])).saw(/a: started/);

  for (const args of [["logs", "--follow"], ["live"]]) {
    const { child, ended } = project.start(...args);
    child.stdout.destroy();
    expect(await ended).toMatchObject({ status: 0, stderr: "" });
  }
});

test.each([["--help"], ["status"], ["agents"], ["audit", "key"], ["run", "--agent", "mock", "Try it"]])(
  "`divisi %s` loads none of Probot, PostgreSQL's client and Ink",
  async (...args) => {
    const project = localProject({ env: { NODE_DEBUG: "esm" } });
    const { status, stderr } = await project.divisi(...args);
    const loaded = new Set([...stderr.matchAll(/node_modules\/([\w-]+)\//g)].map(([, name]) => name));

    expect(status).toBe(0);
    expect(loaded).toContain("commander");
    expect(["probot", "pg", "pg-boss", "ink", "react"].filter((name) => loaded.has(name))).toEqual([]);
  },
);
