import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventSchemas } from "../../src/orchestrator/core/model/events.ts";
import { projectWithReceipt } from "./receipt.ts";

test("a log replays with nothing else, and one that is well chained but wrongly decided fails at that entry", async () => {
  const { project, run, logPath, envelopePath, rechained } = await projectWithReceipt();
  rmSync(project.home, { recursive: true });
  rmSync(envelopePath);
  const replay = () => project.divisi("audit", "replay", run.auditLog);
  expect(await replay()).toMatchObject({ status: 0, stdout: expect.stringContaining("replays") });

  const events = run.events();
  const gated = events.findLastIndex(({ type }) => type === "candidate.gated");
  events[gated].data.verdicts[0].result = "failed";
  writeFileSync(logPath, rechained(events));
  expect(await replay()).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(`line ${gated + 2}: .* where the rules decide candidate.blamed`),
  });

  const ungated = run.events().filter(({ type }, index) => index !== gated && type !== "candidate.reviewed");
  writeFileSync(logPath, rechained(ungated));
  const landing = ungated.findIndex(({ type }) => type === "task.landed") + 1;
  expect((await replay()).stderr).toContain(`line ${landing}: The rules would not decide task.landed`);

  events[0].data.rules = 999;
  writeFileSync(logPath, rechained(events));
  expect((await replay()).stderr).toContain("newer Divisi");
});

test("`show` tells a run's story, and `blame` who wrote a file, from the checkout alone", async () => {
  const { project, run } = await projectWithReceipt();
  rmSync(project.home, { recursive: true });

  const shown = await project.divisi("audit", "show", run.run);
  const blamed = JSON.parse((await project.divisi("audit", "blame", "a.txt", "--json")).stdout);

  expect(shown.stdout).toMatch(/succeeded, cost unknown[\s\S]*a: test failed[\s\S]*a: test passed[\s\S]*a: landed/);
  expect(blamed.changes).toMatchObject([
    {
      run: run.run,
      request: { digest: run.events()[0].data.request },
      task: "a",
      agent: "scripted",
      model: "small",
      verdicts: [{ gate: "test", result: "passed" }],
    },
  ]);
  expect((await project.divisi("audit", "blame", "README.md")).stdout).toContain("No run");
});

test("a log or a key that makes no sense gets a sentence, never a stack", async () => {
  const { project, run, log, logPath, rechained } = await projectWithReceipt();
  const refuses = async (cause: string, ...args: string[]) => {
    const { status, stderr } = await project.divisi("audit", ...args);
    expect([status === 0, stderr]).toEqual([false, expect.stringContaining(cause)]);
    expect(stderr).not.toMatch(/^\s+at /m);
  };

  writeFileSync(logPath, log.replace(/"rules":\d+/, '"rules":1e999'));
  await refuses("line 1", "verify");
  const events = run.events();
  writeFileSync(logPath, rechained(events.with(2, { ...events[2], at: "never" })));
  await refuses("line 3", "show", run.auditLog);
  events[0].data.plan.tasks[0].needs = ["a"];
  writeFileSync(logPath, rechained(events));
  await refuses("line 1", "replay", run.auditLog);
  rmSync(logPath);
  await refuses(run.auditLog, "blame", "a.txt");

  for (const [file, command] of [
    ["signing.pem", "key"],
    ["audit.key", "verify"],
  ]) {
    writeFileSync(join(project.home, "keys", file), "");
    await refuses(`${file} holds no key`, command);
  }
});

test("every type of event is documented with its fields, and no other", () => {
  const rows = [
    ...readFileSync("docs/audit.md", "utf8")
      .split("### Facts")[1]
      .matchAll(/^\| `([a-z]+\.[a-z-]+)` \|(.*)$/gm),
  ];
  expect(rows.map(([, type]) => type).sort()).toEqual(Object.keys(eventSchemas).sort());
  const shared = { "agent report": "plan.answered", round: "base.gated" };
  for (const [, type, text] of rows) {
    const inherited = Object.entries(shared).flatMap(([name, of]) =>
      text.includes(`*${name}*`) ? Object.keys(eventSchemas[of].shape) : [],
    );
    const missing = Object.keys(eventSchemas[type].shape).filter(
      (field) => !text.includes(`\`${field}\``) && !inherited.includes(field),
    );
    expect(missing, type).toEqual([]);
  }
});
