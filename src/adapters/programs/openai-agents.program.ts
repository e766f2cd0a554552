// The OpenAI Agents SDK with Divisi's own tools, since those of its sandbox would work on a copy of the worktree.
import { errorMessage } from "../../util/errors.ts";
import { failureKindForStatus } from "../report.ts";
import type { OpenAiAgentsOptions } from "../tools/openai-agents.ts";
import { main, ProgramFailure } from "./lib/main.ts";
import { loadSdk } from "./lib/sdk.ts";
import { defaultTurns, systemPrompt, toolbox } from "./lib/toolbox.ts";

interface Sdk {
  Agent: new (definition: object) => object;
  tool(definition: object): object;
  run(agent: object, prompt: string, options: { maxTurns: number }): Promise<{ finalOutput?: string }>;
  setOpenAIAPI(api: string): void;
  setTracingDisabled(disabled: boolean): void;
}

await main<OpenAiAgentsOptions>(async (input) => {
  const { endpoint, model, prompt, turns, options } = input;
  process.env.OPENAI_BASE_URL = endpoint?.url;
  const sdk = loadSdk<Sdk>("@openai/agents", options);
  sdk.setTracingDisabled(true);
  sdk.setOpenAIAPI(options.api);
  const tools = (await toolbox(input)).map(({ name, description, parameters, call }) =>
    sdk.tool({ name, description, parameters, strict: false, execute: call }),
  );
  const maxTurns = turns ?? defaultTurns;
  const instructions = systemPrompt(maxTurns);
  const agent = new sdk.Agent({ name: "divisi", instructions, tools, ...(model !== null && { model }) });
  try {
    return (await sdk.run(agent, prompt, { maxTurns })).finalOutput ?? "";
  } catch (error) {
    throw new ProgramFailure(failureKindForStatus(Number(Object(error).status)), errorMessage(error));
  }
});
