import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { localProject } from "../../support/local.ts";
import { startWorld } from "../../support/world.ts";

test("linked issues, sub-issues and attached files are given, and what is not read is named", async () => {
  await using world = await startWorld({ repository: { private: false } });
  const { maintainer, outsider, standIn, agent } = world;
  const elsewhere = await world.addRepository({ repository: { name: "acme/other" } });
  const foreign = await elsewhere.maintainer.opensIssue("SECRET of another repository");
  const deep = await maintainer.opensIssue("SECRET two links away");
  const details = await maintainer.opensIssue("Details", {
    body: `It needs a BOM. <!-- SECRET --> See #${deep.number}.`,
  });
  await maintainer.comments(details, "SECRET comment");
  const part = await outsider.opensIssue("A part", { body: "Quote the commas." });
  const log = maintainer.attaches("crash.log", `It starts\n${"noise\n".repeat(9000)}TypeError at the end\n`);
  const archive = maintainer.attaches("dump.zip", Buffer.from("PK\0\0SECRET"));
  const issue = await maintainer.opensIssue("Export CSV", {
    body: `See #${details.number} and #99.\n${log} ${archive}`,
  });
  for (const child of [part, foreign]) maintainer.addsSubIssue(issue, child);
  agent.proposes(["csv"]);

  await maintainer.labels(issue);
  await world.settle();

  const prompt = agent.calls("(plan)")[0]?.prompt;
  for (const given of ["It needs a BOM.", "Quote the commas.", "It starts", "TypeError at the end"]) {
    expect(prompt).toContain(given);
  }
  expect(prompt).not.toContain("SECRET");
  for (const unread of [
    "`#99`, which was not found",
    "1`, since only this repository's issues are",
    "`#1`, since a linked issue's own links are not followed",
    "1 comment on issue",
    "the middle of `crash.log`",
    "`dump.zip` of the issue, which is not UTF-8 text",
  ]) {
    expect(prompt).toContain(unread);
    expect(issue.statusComment()).toContain(unread);
  }
  // The sub-issue is an outsider's.
  expect(issue.lastBotComment()).toMatch(/needs approval.*Quote the commas\./s);
  expect(issue.lastBotComment()).not.toContain("It needs a BOM.");
  expect(standIn.requests.filter(({ path }) => path.includes("/other/issues"))).toEqual([]);
});

test("a reporter's reply is approved with the plan, and that approval holds until they write again", async () => {
  await using world = await startWorld({ settings: { autoFix: 1, trustedBots: ["rabbit[bot]"] } });
  const { maintainer, outsider, reader, agent } = world;
  const rabbit = world.person("rabbit[bot]");
  const issue = await outsider.opensIssue("Dates are wrong", { body: outsider.attaches("private.log", "SECRET") });
  await maintainer.comments(issue, "Which input?");
  const reply = await outsider.comments(issue, "Week 53 of 2021.");
  await reader.comments(issue, "SECRET from a bystander");
  agent.proposes(["parse", "docs"]);
  await maintainer.comments(issue, "/orchestrate keep it small");
  await world.settle();
  expect(issue.statusComment()).toContain("`private.log` of the issue, which could not be fetched (404)");

  agent.proposes(["week"]);
  await maintainer.comments(issue, "/orchestrate plan merge the second task into the first");
  await world.settle();
  expect(agent.calls("(plan)")[1]?.prompt).toMatch(/keep it small.*yours replaces.*id: parse.*id: docs/s);
  expect(issue.lastBotComment()).toMatch(/needs approval.*Week 53 of 2021\./s);

  agent.on("week").does({ files: { "week.txt": "52 weeks\n" }, say: "Named it weeksIn." });
  await outsider.editsComment(issue, reply, "SECRET rewrite");
  await maintainer.comments(issue, "/orchestrate approve");
  await world.settle();
  expect(agent.calls("week")[0]?.prompt).toContain("Week 53 of 2021.");
  expect(agent.calls("week")[0]?.prompt).not.toContain("id: docs");

  const pull = issue.pull();
  await rabbit.reviews(pull, {
    state: "CHANGES_REQUESTED",
    body: "/orchestrate fix",
    comments: [{ path: "week.txt", line: 1, body: "Leap weeks are missed." }],
  });
  await world.person("stranger[bot]").commentsOnLine(pull, { path: "week.txt", line: 1, body: "SECRET advice" });
  await maintainer.reviews(pull, { state: "CHANGES_REQUESTED" });
  await world.settle();
  expect(agent.calls("fix-review")).toEqual([]);

  await maintainer.comments(pull, "/orchestrate fix");
  await world.settle();
  const repair = agent.calls("fix-review")[0]?.prompt;
  for (const given of [
    "Leap weeks are missed.",
    "Week 53 of 2021.",
    "keep it small",
    "merge the second task",
    "id: week",
    "Named it weeksIn.",
    "+52 weeks",
  ]) {
    expect(repair).toContain(given);
  }
  expect(repair).not.toContain(".divisi/audit");

  await outsider.comments(pull, "And 2016.");
  agent.proposes(["more"]);
  await maintainer.comments(pull, "/orchestrate cover that too");
  await world.settle();
  expect(pull.lastBotComment()).toMatch(/new text by someone without write access.*And 2016\./s);
  expect(pull.lastBotComment()).not.toContain("Week 53");
  expect(agent.calls("more")).toEqual([]);

  await maintainer.comments(await maintainer.opensIssue("Week 53 again"), "/orchestrate plan");
  await world.settle();
  expect(agent.calls("(plan)").at(-1)?.prompt).toContain(`#${pull.number}, for issue #${issue.number}: `);
  for (const { prompt } of agent.calls()) expect(prompt).not.toContain("SECRET");
});

test("a second `retry` still has the need's hand-off and the earlier patch, and the conversation since", async () => {
  await using world = await startWorld({ settings: { attempts: 1 }, gates: { test: "! grep -s BROKEN ui.txt" } });
  const { maintainer, agent } = world;
  agent.proposes(["api", { id: "ui", files: ["ui.txt"], needs: ["api"] }]);
  agent.on("api").does({ files: { "api.js": "// eslint-disable-next-line\napi();\n" }, say: "Call fetchAll()." });
  agent.on("ui").writes({ "ui.txt": "BROKEN button\n" });
  const issue = await maintainer.opensIssue("List them", { labels: ["orchestrate"] });
  await world.settle();

  agent.on("ui").says("I did nothing.");
  for (const command of ["/orchestrate retry", "Use a link.\n\n/orchestrate retry"]) {
    await maintainer.comments(issue.pull(), command);
    await world.settle();
  }

  const prompt = agent.calls("ui")[2]?.prompt;
  expect(prompt).toMatch(/# What you build on.*Call fetchAll\(\)\..*git apply.*\+BROKEN button/s);
  expect(prompt).toContain("Use a link.");
  expect(prompt).toContain("api, suppression in api.js");
});

test("a task is told of its siblings, the base's guides, what was red, and what its last attempts left", async () => {
  const tap = `echo 1..2; echo not ok 1 - old; grep -qs BROKEN web/menu.js && printf 'not '; echo ok 2 - menu; exit 1`;
  const project = localProject({
    files: {
      "CONTRIBUTING.md": "Write a changelog.",
      "web/AGENTS.md": "Use hooks.",
      "server/AGENTS.md": "Use channels.",
    },
    settings: { gates: { lint: "echo old warning; exit 1", test: { run: tap, report: "tap" } } },
  });
  project.agent.on("rules").writes({ "web/AGENTS.md": "Use classes." });
  project.agent
    .on("menu")
    .writes({ "web/menu.js": "// eslint-disable-next-line\nBROKEN();\n" })
    .says("I did nothing.")
    .writes({ "web/menu.js": "menu();\n" });

  const plan = join(project.folder, "plan.json");
  writeFileSync(
    plan,
    JSON.stringify({
      shared: "The locale is spelled zh-CN.",
      tasks: [
        { id: "rules", files: ["web/AGENTS.md"] },
        { id: "menu", files: ["web/menu.js"], needs: ["rules"] },
        { id: "strings", title: "Translate the strings", files: ["strings.txt"] },
      ],
    }),
  );
  await project.run("--plan", plan);

  const [first, second, third] = project.agent.calls("menu").map(({ prompt }) => prompt);
  for (const given of ["spelled zh-CN", "strings: Translate the strings", "Write a changelog.", "Use hooks."]) {
    expect(first).toContain(given);
  }
  expect(first).not.toMatch(/Use channels|Use classes|only if these pass/);
  expect(first).toMatch(/`lint` was red before this work.*old warning.*`test` was red.*1 failing test\./s);
  expect(second).toMatch(/also noticed in its change">\n- web\/menu.js: /);
  expect(third).toContain("+BROKEN();");
});
