import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { errorMessage } from "../../../util/errors.ts";
import type { ProgramInput } from "../../families/program.ts";
import { ProgramFailure } from "./main.ts";
import type { ModelTool } from "./model.ts";

const callTimeoutMs = 600_000;

/** Starts an MCP server, which ends with this program, and returns its tools. A call that fails throws. */
export async function mcpServerTools(
  server: string,
  { command, args, env }: ProgramInput["mcpServers"][string],
): Promise<ModelTool[]> {
  const client = new Client({ name: "divisi", version: "1" });
  try {
    const inherited = process.env as Record<string, string>;
    await client.connect(new StdioClientTransport({ command, args, env: { ...inherited, ...env } }));
    return (await client.listTools()).tools.map(({ name, description = "", inputSchema }) => ({
      // The characters and length that both API formats allow.
      name: `${server}__${name}`.replace(/[^\w-]/g, "_").slice(-64),
      description,
      parameters: inputSchema,
      async call(input: unknown): Promise<string> {
        const { content, isError } = await client.callTool(
          { name, arguments: Object(input) },
          { timeout: callTimeoutMs },
        );
        const text = content.map((part) => (part.type === "text" ? part.text : `[${part.type}, not shown]`)).join("\n");
        if (isError) throw new Error(text);
        return text;
      },
    }));
  } catch (error) {
    throw new ProgramFailure("infrastructure", `the MCP server \`${server}\` did not start (${errorMessage(error)})`);
  }
}
