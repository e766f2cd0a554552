import { type Adapter, defineAdapter } from "../definition.ts";
import { flag } from "../invocation.ts";

export const generic: Adapter = defineAdapter({
  name: "generic",
  title: "Any command",
  evidence: "binary",
  note: "Its stdout is its answer. Exit 75 means `quota`, 77 `auth`.",
  command: [],
  versionArgs: null,
  choosesModel: ({ modelFlag }) => modelFlag !== undefined,
  promptInArgument: ({ promptFlag }) => promptFlag !== undefined,
  exitKinds: { 75: "quota", 77: "auth" },
  invoke({ prompt, model, settings: { args = [], modelFlag, promptFlag } }) {
    const leading = [...args, ...(modelFlag === undefined ? [] : flag(modelFlag, model))];
    return promptFlag === undefined ? { args: leading, stdin: prompt } : { args: [...leading, promptFlag, prompt] };
  },
});
