import { expect, test } from "vitest";
import { plannerRoutes, taskRoutes } from "../../src/orchestrator/core/routing.ts";
import { outline, routing } from "./run-builder.ts";

const repository = { agent: "claude", model: "sonnet" };
const roles = { qa: { agent: "codex" }, docs: { model: "haiku" } };

test.each([
  ["the repository's agent and model", { repository }, {}, "claude sonnet repository"],
  ["--agent over the task's", { repository, command: { agent: "pi" } }, { agent: "codex" }, "pi null command"],
  ["the task's over its role's", { repository, roles }, { agent: "pi", role: "qa" }, "pi null task"],
  ["a role's agent, without the repository's model", { repository, roles }, { role: "qa" }, "codex null role"],
  [
    "a role's model, for the agent that later rules choose",
    { repository, roles },
    { role: "docs" },
    "claude haiku repository",
  ],
  [
    "no role's model for an agent that an earlier rule chose",
    { repository, roles },
    { role: "docs", agent: "pi" },
    "pi null task",
  ],
  ["DIVISI_AGENT over the repository's", { repository, environment: { agent: "pi" } }, {}, "pi null environment"],
  [
    "a model named beside the same agent further down",
    { repository, command: { agent: "claude" } },
    {},
    "claude sonnet command",
  ],
  ["--model for whichever agent is chosen", { repository, command: { model: "big" } }, { agent: "pi" }, "pi big task"],
  ["the operator's default", { repository: { model: "big" }, operator: { agent: "pi" } }, {}, "pi big operator"],
  ["auto, last", { repository: {}, auto: { agent: "gemini" } }, {}, "gemini null auto"],
  ["no role that every object has", { repository }, { role: "constructor" }, "claude sonnet repository"],
])("a task gets %s", (_, rules, task, expected) => {
  const [route] = taskRoutes(routing(rules), outline("task", task));
  expect(`${route?.agent} ${route?.model} ${route?.rule}`).toBe(expected);
});

test("the planner has its own choice, and fallbacks keep their own models", () => {
  const fallback = [{ agent: "claude", model: "haiku" }, { agent: "gemini" }, { agent: "codex" }];
  const routes = plannerRoutes(routing({ repository, planner: { agent: "gemini" }, fallback }));
  expect(routes.map(({ agent, model }) => `${agent} ${model}`)).toEqual(["gemini null", "claude haiku", "codex null"]);
});
