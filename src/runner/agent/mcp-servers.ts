// Which MCP servers an agent gets, and how it starts them.

import type { Agent } from "../../adapters/agent.ts";
import { findCommand } from "../../adapters/installation.ts";
import type { Call } from "../../adapters/invocation.ts";
import { addressSecrets, fillHeaders, headerVariables } from "../../config/headers.ts";
import type { OperatorSettings } from "../../config/settings.ts";
import type { Listener } from "../../model-gateway/listener.ts";
import { openMcpRelay } from "../../model-gateway/mcp-relay.ts";
import { programPath } from "../../util/package.ts";
import type { Secrets } from "../../util/secrets.ts";
import { inlineCode } from "../../util/text.ts";
import type { Assignment } from "./assignment.ts";
import { pickDefined } from "./invocation.ts";
import type { Omissions } from "./omissions.ts";

interface McpServers extends AsyncDisposable {
  /** Those that the agent is meant to have, whether or not its tool takes them. */
  wanted: string[];
  given: Call["mcpServers"];
  /** The relays of those on HTTP. */
  reach: string[];
}

/** The repository's servers, or those of them that the role names. */
export async function openMcpServers(
  { adapter, configured }: Agent,
  assignment: Assignment,
  { settings, secrets }: { settings: OperatorSettings; secrets: Secrets },
  omissions: Omissions,
): Promise<McpServers> {
  const { env } = settings;
  const granted = settings.grants(assignment.repository).mcpServers;
  const wanted = assignment.isReadOnly ? [] : [...new Set(assignment.mcpServers ?? granted)];
  const given: Call["mcpServers"] = {};
  const relays: Listener[] = [];

  for (const name of adapter.mcp ? wanted : []) {
    const say = (problem: string): void =>
      omissions.add(secrets.mask(`The MCP server ${inlineCode(name)} ${problem}.`));
    const server = granted.includes(name) ? settings.mcpServers[name] : undefined;
    const unset = headerVariables(server && "url" in server ? server : {}).filter((each) => !env[each]?.trim());
    if (!server) {
      say("is left out, since the operator gives this repository none of that name");
    } else if ("command" in server) {
      const { command, args, passEnv } = server;
      given[name] = { command: findCommand(command, env.PATH) ?? command, args, env: pickDefined(env, passEnv) };
    } else if (configured.remote) {
      say("is left out, since a remote sandbox cannot reach the gateway that calls it");
    } else if (unset.length > 0) {
      say(`is left out, since its \`headers\` lack a value. Set ${unset.join(" and ")}`);
    } else {
      const bridge = programPath("mcp-bridge");
      const url = new URL(server.url);
      const { headers, secrets: inHeaders } = fillHeaders(server, env);
      const relay = await openMcpRelay({
        url,
        headers,
        secrets: [...inHeaders, ...addressSecrets(url)],
        onProblem: say,
      });
      relays.push(relay);
      given[name] = {
        command: process.execPath,
        args: [bridge, relay.url.href],
        env: { DIVISI_MCP_TOKEN: relay.token },
      };
    }
  }

  return {
    wanted,
    given,
    reach: relays.map(({ url }) => url.origin),
    async [Symbol.asyncDispose](): Promise<void> {
      await Promise.all(relays.map((relay) => relay[Symbol.asyncDispose]()));
    },
  };
}
