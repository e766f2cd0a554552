import { fstatSync, readSync } from "node:fs";
import * as z from "zod";
import type { Tool } from "../../../orchestrator/core/model/values.ts";
import { errorMessage } from "../../../util/errors.ts";
import { clip } from "../../../util/text.ts";
import type { ProgramInput } from "../../families/program.ts";
import { allows } from "../../invocation.ts";
import { git, listFiles, scratchFile, startCommand } from "./commands.ts";
import { inWorktree, readText, writeText } from "./files.ts";
import { note } from "./main.ts";
import { mcpServerTools } from "./mcp.ts";
import type { ModelTool } from "./model.ts";

const maxResultBytes = 30_000;

export const defaultTurns = 100;

export function systemPrompt(turns: number): string {
  return [
    "You are a coding agent, working alone in a checkout of a repository. Nobody can answer questions.",
    "Use your tools to look before you change anything. Paths are relative to the repository's root.",
    `When you are done, reply with your final answer and call no tool. You may reply ${turns} times in all.`,
  ].join("\n");
}

/** The tools that the role allows, and the MCP servers'. None throws: the model gets the error, and can correct it. */
export async function toolbox(input: ProgramInput): Promise<ModelTool[]> {
  const served = await Promise.all(
    Object.entries(input.mcpServers).map(([name, server]) => mcpServerTools(name, server)),
  );
  return [...builtInTools.filter(({ needs }) => allows(input, needs)), ...served.flat()].map((tool) => ({
    ...tool,
    async call(input: unknown): Promise<string> {
      note(`${tool.name} ${clip(JSON.stringify(input) ?? "", 300)}`);
      const result = await tool.call(input).catch((error) => `Error: ${errorMessage(error)}`);
      return clip(result, maxResultBytes) || "(nothing)";
    },
  }));
}

type BuiltInTool = ModelTool & { needs: Tool };

const path = z.string();

const builtInTools: BuiltInTool[] = [
  tool("read", "read", "Reads a text file, from line `from` on.", { path, from: z.int().min(1).default(1) }, (input) =>
    readText(input.path)
      .split("\n")
      .slice(input.from - 1)
      .join("\n"),
  ),
  tool("list", "search", "Lists the files in a folder and below it.", { path: path.default(".") }, async (input) =>
    (await listFiles(inWorktree(input.path))).join("\n"),
  ),
  tool(
    "search",
    "search",
    "Finds the lines that match an extended regular expression.",
    { pattern: z.string(), path: path.default(".") },
    (input) =>
      git(["grep", "--untracked", "-nIE", "-e", input.pattern, "--", inWorktree(input.path)], { accept: [0, 1] }),
  ),
  tool("write", "edit", "Creates a file, or replaces all of it.", { path, content: z.string() }, (input) => {
    writeText(input.path, input.content);
    return "Written.";
  }),
  tool(
    "edit",
    "edit",
    "Replaces `old`, which must occur exactly once in the file, with `new`.",
    { path, old: z.string().min(1), new: z.string() },
    (input) => {
      const pieces = readText(input.path).split(input.old);
      if (pieces.length !== 2) throw new Error(`\`old\` occurs ${pieces.length - 1} times, not once`);
      writeText(input.path, pieces.join(input.new));
      return "Edited.";
    },
  ),
  tool(
    "shell",
    "shell",
    "Runs a command with sh, and returns its exit status and the end of its output.",
    { command: z.string(), timeoutSeconds: z.int().min(1).max(3600).default(600) },
    (input) => shell(input.command, input.timeoutSeconds),
  ),
];

function tool<Shape extends z.ZodRawShape>(
  name: string,
  needs: Tool,
  description: string,
  shape: Shape,
  act: (input: z.infer<z.ZodObject<Shape>>) => string | Promise<string>,
): BuiltInTool {
  const schema = z.object(shape);
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(schema, { io: "input" });
  async function call(input: unknown): Promise<string> {
    const parsed = schema.safeParse(input);
    if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
    return act(parsed.data);
  }
  return { name, description, needs, parameters, call };
}

async function shell(command: string, timeoutSeconds: number): Promise<string> {
  using output = scratchFile("");
  const { descriptor } = output;
  const { child } = await startCommand("/bin/sh", ["-c", command], ["ignore", descriptor, descriptor], {
    detached: true,
  });
  // execa's own timeout would kill only the shell, and not its process group.
  const timer = setTimeout(() => process.kill(-Number(child.pid), "SIGKILL"), timeoutSeconds * 1000);
  const { exitCode: code = null } = await child;
  clearTimeout(timer);
  const { size } = fstatSync(descriptor);
  const end = Buffer.alloc(Math.min(size, maxResultBytes - 100));
  readSync(descriptor, end, 0, end.length, size - end.length);
  return `${code === null ? `Killed; its limit was ${timeoutSeconds} s` : `Exit status ${code}`}.\n${end}`;
}
