import { type Adapter, defineAdapter } from "../definition.ts";

export const mock: Adapter = defineAdapter({
  name: "mock",
  title: "Divisi's stand-in",
  evidence: "binary",
  note: "Needs nothing and calls no model. It plans one task, and adds a line to a file that the task owns.",
  auto: "never",
  invoke: ({ task }) => ({ program: "mock", args: [], stdin: JSON.stringify(task?.files ?? null) }),
});
