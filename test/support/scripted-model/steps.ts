export type Step =
  | { type: "say"; text: string }
  | { type: "write"; path: string; content: string }
  | { type: "shell"; command: string }
  | { type: "call"; name: string; input: Record<string, unknown>; unlisted?: boolean }
  | { type: "refuse"; status: number; retryAfterSeconds?: number };

/** The final answer, such as a plan. */
export const say = (text: string): Step => ({ type: "say", text });
/** Through whichever tool the request offers for it. Some agents take only an absolute path. */
export const writeFile = (path: string, content: string): Step => ({ type: "write", path, content });
export const shell = (command: string): Step => ({ type: "shell", command });
/** Calls the tool called `name`, or else one whose name ends so, since each agent puts its own prefix before an MCP tool. */
export const callTool = (name: string, input: Record<string, unknown> = {}): Step => ({ type: "call", name, input });
/** For an agent that describes a tool only in text. */
export const callUnlisted = (name: string, input: Record<string, unknown>): Step => ({
  type: "call",
  name,
  input,
  unlisted: true,
});
export const refuse = (status: number, retryAfterSeconds?: number): Step => ({
  type: "refuse",
  status,
  retryAfterSeconds,
});

export interface OfferedTool {
  name: string;
  namespace?: string;
  /** Missing for a tool whose input is free text. */
  schema?: { properties?: Record<string, { type?: string; enum?: unknown[] }>; required?: string[] };
}

export type Said = { text: string } | { tool: OfferedTool; input: Record<string, unknown> | string };
export type Reply = Said | { status: number; retryAfterSeconds?: number };

export function replyTo(step: Step, tools: OfferedTool[]): Reply {
  if (step.type === "say") return { text: step.text };
  if (step.type === "refuse") return step;
  const script = tools.find(({ name, schema }) => name === "exec" && schema === undefined);
  const call = directCall(step, tools) ?? (script && { tool: script, input: asScript(step) });
  return call ?? { text: `No tool was offered for this step: ${step.type}.` };
}

type Action = Exclude<Step, { type: "say" | "refuse" }>;

function directCall(step: Action, tools: OfferedTool[]): Said | undefined {
  const named = (pattern: RegExp) => tools.find(({ name }) => pattern.test(name));
  if (step.type === "call") {
    const listed = tools.find(({ name }) => name === step.name) ?? tools.find(({ name }) => name.endsWith(step.name));
    const tool = step.unlisted ? { name: step.name, schema: {} } : listed;
    return tool && { tool, input: step.input };
  }
  if (step.type === "shell") {
    const tool = named(
      /^(bash|shell|execute|run_shell_command|run_commands|exec_command|launch-process|shell_command|terminal)$/i,
    );
    return tool && withInput(tool, { command: step.command, cmd: step.command, commands: [step.command] });
  }
  const { path, content } = step;
  const writer = named(/^(write|write_file|create|editor|save|save-file|file_editor)$/i);
  if (writer) {
    const paths = { file_path: path, filePath: path, filepath: path, path };
    return withInput(writer, {
      ...paths,
      command: "create",
      content,
      file_content: content,
      file_text: content,
      new_text: content,
    });
  }
  const patcher = named(/^apply_?patch$/i);
  if (patcher?.schema) return withInput(patcher, { input: patchOf(step), patchText: patchOf(step) });
  if (patcher) return { tool: patcher, input: patchOf(step) };
  const command = named(/^exec_command$/);
  return command && { tool: command, input: { cmd: `apply_patch <<'PATCH'\n${patchOf(step)}\nPATCH` } };
}

/** Those of the values that the tool's schema knows, and something harmless for whatever else it requires. */
function withInput(tool: OfferedTool, values: Record<string, unknown>): Said {
  const { properties = {}, required = [] } = tool.schema ?? {};
  const fillers: Record<string, unknown> = { boolean: false, number: 60, integer: 60 };
  const input = Object.entries(properties)
    .filter(([name]) => name in values || required.includes(name))
    .map(([name, { type = "", enum: choices }]) => [name, values[name] ?? choices?.[0] ?? fillers[type] ?? "scripted"]);
  return { tool, input: Object.fromEntries(input) };
}

/** For Codex, whose one tool runs JavaScript that calls the others. */
function asScript(step: Action) {
  if (step.type === "write") return `text(await tools.apply_patch(${JSON.stringify(patchOf(step))}))`;
  if (step.type === "shell") return `text(await tools.exec_command(${JSON.stringify({ cmd: step.command })}))`;
  const name = `ALL_TOOLS.find(({ name }) => name.endsWith(${JSON.stringify(step.name)})).name`;
  return `text(await tools[${name}](${JSON.stringify(step.input)}))`;
}

function patchOf({ path, content }: { path: string; content: string }) {
  const lines = content.replace(/\n$/, "").split("\n");
  return ["*** Begin Patch", `*** Add File: ${path}`, ...lines.map((line) => `+${line}`), "*** End Patch"].join("\n");
}
