import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readAnswer } from "../../src/config/answer.ts";
import { plannerFormat, planToYaml, readPlan } from "../../src/config/plan.ts";
import { context, refusal } from "./support.ts";

const read = (content: string) => readPlan({ file: "plan.yml", content, context });
const answerIn = (text: string) => readAnswer(text, plannerFormat(context));

test("names and paths are normalised", () => {
  const plan = read(`
Tasks:
  - { id: 01, files: . }
  - id: Api
    title: "Add the\\n  limiter"
    files: [./src//limit/, src/limit, "app/[id]/ü b.ts", -rf, a..b, .gitignore]
    needs: 01
    role: QA
    race: [Open_Hands, claude]
    changesTests: yes
    signals: { gate: TEST, contains: { path: a, text: 1.10 } }
  - { id: __proto__, files: a, needs: [api, API], race: [] }`);
  expect(plan.tasks).toStrictEqual([
    { id: "01", title: "01", files: ["**"], needs: [] },
    {
      id: "Api",
      title: "Add the limiter",
      files: ["src/limit", "app/[id]/ü b.ts", "-rf", "a..b", ".gitignore"],
      needs: ["01"],
      role: "qa",
      race: ["open-hands", "claude"],
      changesTests: true,
      signals: [{ contains: { path: "a", text: "1.10" } }, { gate: "test" }],
    },
    { id: "__proto__", title: "__proto__", files: ["a"], needs: ["Api"] },
  ]);
});

test.each([
  ["", "`tasks` is missing"],
  ["tasks: []", "The list is empty"],
  ["[{id: a}]", "`files` is missing"],
  ["[{id: a b, files: a}]", "not a usable id"],
  ["[{id: a, files: a}, {id: A, files: b}]", "Another task has the id `A`"],
  ["[{id: Earlier, files: a}]", "An earlier task of this pull request"],
  ["[{id: schema, files: a}, {id: b, files: b, needs: shema}]", "Did you mean `schema`?"],
  ["[{id: a, files: a, needs: a}]", "`a → a`"],
  ["[{id: a, files: a, needs: b}, {id: b, files: b, needs: c}, {id: c, files: c, needs: b}]", "`b → c → b`"],
  ["[{id: a, files: /etc/passwd}]", "absolute"],
  ["[{id: a, files: 'C:\\src'}]", "absolute"],
  ["[{id: a, files: src/../../x}]", "outside the repository"],
  ["[{id: a, files: sub/.GIT/config}]", "git's own data"],
  ['[{id: a, files: "a\\0b"}]', "NUL"],
  ["[{id: a, files: a, signals: {exists: ../x}}]", "outside the repository"],
  ["[{id: a, files: a, signals: {gate: rm -rf x}}]", "There is no gate"],
  ["[{id: a, files: a, signals: {run: ls}}]", "`run` is not a known key"],
  ["[{id: a, files: a, origin: {kind: base}}]", "`origin` is not a known key"],
  ["[{id: a, files: a, agent: cladue}]", "Did you mean `claude`?"],
  ["[{id: a, files: a, role: constructor}]", "There is no role"],
  ["[{id: a, files: a, model: --yolo}]", "not a model's name"],
  ["[{id: a, files: a, race: [claude, Claude]}]", "in the race twice"],
  ["tasks: [~, a]", "It has no value"],
])("%j is refused", (content, message) => {
  expect(refusal(() => read(content))).toContain(message);
});

test("titles and the number of tasks have limits", () => {
  const chain = (length: number) =>
    JSON.stringify(Array.from({ length }, (_, n) => ({ id: n, files: "a", needs: n + 1 < length ? n + 1 : [] })));
  expect(read(chain(500)).tasks).toHaveLength(500);
  expect(refusal(() => read(chain(501)))).toContain("limit of 500");
  expect(refusal(() => read(`[{id: a, files: a, title: ${"x".repeat(201)}}]`))).toContain("longer than 200");
});

test("a printed plan reads back the same", () => {
  const pieces = [
    "\n",
    " ",
    "\t",
    "\r",
    "```",
    "- ",
    ": ",
    "#",
    "é",
    "null",
    "---",
    '"',
    "*",
    "!",
    "\u2028",
    "\uFEFF",
    "007",
  ];
  const prose = fc.array(fc.constantFrom(...pieces), { minLength: 1 }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(prose, fc.constantFrom("null", "true", "1e3", "-"), (text, id) => {
      const task = { id, title: id, description: text, files: ["*.md"], needs: [] };
      const plan = { tasks: [{ ...task, signals: [{ contains: { path: "a", text } }] }] };
      expect(read(planToYaml(plan))).toEqual(plan);
    }),
    { seed: 1, numRuns: 150 },
  );
});

describe("a planner's answer", () => {
  const description = "Write {this}:\n```yaml\ntasks:\n  - id: inner\n    files: [x]\n```\nDone.\n";
  const plan = {
    tasks: [
      { id: "a", title: "A", description, files: ["a"], needs: [] },
      { id: "b", title: "B", files: ["b"], needs: ["a"] },
    ],
  };
  const yaml = planToYaml(plan);
  const flush = yaml.replace(/^ {2}/gm, "");
  const json = JSON.stringify(plan, null, 2);

  test.each([
    ["bare YAML", yaml],
    ["bare JSON", json],
    ["a fence", `Here it is.\n\n\`\`\`yaml\n${yaml}\`\`\`\n\nNote: two tasks.`],
    ["a fence with CRLF", `\`\`\`\n${flush}\`\`\`\n`.replaceAll("\n", "\r\n")],
    ["a fence after another", `I ran:\n\`\`\`sh\nls\n\`\`\`\nTasks:\n- one\n~~~json\n${json}\n~~~`],
    ["an indented fence", `1. The plan:\n${`\`\`\`divisi-plan\n${yaml}\`\`\``.replace(/^/gm, "   ")}`],
    ["a fence left open", `\`\`\`yaml\n${yaml}`],
    ["YAML in prose", `My plan: two tasks.\n\n${yaml}\nNote: b waits for a.`],
    ["YAML before remarks", `Plan\n${flush}\n- a comes first\n- b is small`],
    ["JSON in a sentence", `Using {braces}, I propose ${JSON.stringify(plan)} and {no more}.`],
    ["JSON in prose", `The plan: ${json}\nThat is all.`],
    [
      "a draft in think tags",
      `<think>\n\`\`\`\ntasks: [{id: c, files: c}]\n\`\`\`\nNo.</think>\n\`\`\`\n${yaml}\`\`\``,
    ],
    ["a draft before a lone closing tag", `tasks: [{id: c, files: c}]\n</think>\n\n${yaml}`],
    ["every key of a strict schema", JSON.stringify({ title: null, notes: "", criteria: [], ...plan, question: null })],
    ["the same plan twice", `\`\`\`\n${yaml}\`\`\`\nAs JSON:\n\`\`\`\n${json}\n\`\`\``],
  ])("%s", (_, answer) => {
    expect(answerIn(answer)).toEqual({ kind: "valid", value: { plan }, words: expect.any(String) });
  });

  test.each([
    ["a plan and a question", `${yaml}question: Why?`, "more than one of `tasks`, `question` and `answer`"],
    ["an empty plan", "tasks: []", "none of `tasks`"],
    ["a criterion that YAML reads as a map", `criteria:\n  - Errors say: no week\n${yaml}`, "Put text in quotes"],
    ["two plans", `\`\`\`\n${yaml}\`\`\`\nOr:\n\`\`\`\ntasks: [{id: c, files: c}]\n\`\`\``, "more than one plan"],
    ["a cut answer", json.slice(0, -20), "not valid YAML or JSON"],
    ["a command", `${yaml}setup: make`, "`setup` is not a known key"],
    ["a fault around a quoted plan", yaml.replace("title: B", "titel: B"), "Did you mean `title`?"],
  ])("%s goes back for repair", (_, answer, problem) => {
    expect(answerIn(answer)).toMatchObject({ problems: [expect.stringContaining(problem)] });
  });

  test.each([
    ["question", "Per user?", "question: Per user?"],
    ["question", "Per user?", "I read the code.\n\nquestion: Per user?"],
    ["question", "Per user?", '{"tasks": [], "question": "Per user?", "answer": ""}'],
    ["answer", "It is a duplicate of #4.", "```yaml\nanswer: It is a duplicate of #4.\n```"],
  ])("the %s %j", (kind, text, answer) => {
    expect(answerIn(answer)).toMatchObject({ value: { message: { kind, text } } });
  });

  test("prose is no answer, and its words are kept without the thinking", () => {
    expect(answerIn("<think>Hm.</think>Per user?")).toEqual({ kind: "missing", words: "Per user?" });
  });

  test.each([
    "Fix the crash of #12, and add a test",
    "#12 has the details",
    "&self must not be cloned",
    "Do these\n- one\n- two",
    "# Goal\nKeep the order",
    "Keep the order\n#12 says why",
    "Strip <think> and </think> from answers",
  ])("the unquoted text %j stays whole", (text) => {
    const answer = `tasks:\n  - id: a # the first\n    description: ${text.replaceAll("\n", "\n      ")}\n    files: a`;
    expect(answerIn(answer)).toMatchObject({ value: { plan: { tasks: [{ id: "a", description: text }] } } });
  });

  test("a plan's own keys are read and printed, and a person's comment stays a comment", () => {
    const head = "title: Fix #12\nnotes: Small.\nshared: Write zh-CN.\ncriteria:\n  - It works, see #3\n";
    const whole = {
      title: "Fix #12",
      notes: "Small.",
      shared: "Write zh-CN.",
      criteria: ["It works, see #3"],
      ...plan,
    };
    expect(answerIn(`Here it is.\n\n${head}${yaml}`)).toMatchObject({ value: { plan: whole } });
    expect(read(planToYaml(whole))).toEqual(whole);
    expect(read(head + yaml).title).toBe("Fix");
  });

  test("the repair call gets every error", () => {
    const answer = "tasks:\n- {id: a, files: /a, agent: nobody}\n- {id: b, needs: [b, c], files: b, effort: huge}";
    const causes = ["absolute", "no agent", "one of the choices", "no task `c`", "cycle"];
    expect(answerIn(answer)).toMatchObject({
      problems: causes.map((cause) => expect.stringContaining(cause)),
    });
  });
});
