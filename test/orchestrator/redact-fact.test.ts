import { expect, test } from "vitest";
import { redactFact } from "../../src/orchestrator/runtime/journal.ts";
import { createSecrets } from "../../src/util/secrets.ts";
import { agentReport } from "./run-builder.ts";

test.each([
  ["Cannot open /srv/divisi/work/a.txt now", "Cannot open …/a.txt now"],
  ["at run (file:///opt/tools/agent.js:3:7)", "at run (file://…/agent.js:3:7)"],
  ["cwd:/srv/divisi/work, HOME='/srv/divisi/home'", "cwd:…/work, HOME='…/home'"],
  ["See https://example.com/a/b, `**/a/b`, src/a/b, ~/.tool/login and `/orchestrate retry`.", null],
])("a reason holds no path of the host: %s", (reason, expected) => {
  const answered = { ...agentReport("plan-1"), plan: null, failure: { kind: "work" as const, reason } };
  const stored = { reason: expected ?? reason };
  expect(redactFact({ type: "plan.answered", data: answered }, createSecrets()).data).toMatchObject({
    failure: stored,
  });
  expect(redactFact({ type: "work.delayed", data: { work: "base", reason } }, createSecrets()).data).toMatchObject(
    stored,
  );
});
