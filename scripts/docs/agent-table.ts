import { type Adapter, allTools } from "../../src/adapters/definition.ts";
import { builtInAdapters } from "../../src/adapters/tools/index.ts";

/** The table of adapters in docs/agents.md. */
export function adaptersTable(): string {
  const heading = [
    "Adapter",
    "Tool",
    "Evidence",
    "Key",
    "Gateway",
    "Login",
    "MCP",
    "Withholds",
    "Effort",
    "Reads",
    "Notes",
  ];
  return [heading, heading.map(() => "---"), ...builtInAdapters.map(tableRow)]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");
}

function tableRow(adapter: Adapter): string[] {
  const { providers = [], withholds = [] } = adapter;
  const code = (names: readonly string[]): string => [...new Set(names)].map((name) => `\`${name}\``).join(", ");
  const viaGateway = providers.filter(({ format }) => format !== undefined).length;
  return [
    code([adapter.name, ...(adapter.aliases ?? [])]),
    [adapter.title, adapter.evidenceVersion, adapter.dormant && "(dormant)"].filter(Boolean).join(" "),
    adapter.evidence,
    code(providers.flatMap(({ keys }) => keys)),
    viaGateway === 0 ? "" : viaGateway === providers.length ? "yes" : "some keys",
    adapter.login ? "yes" : "",
    adapter.mcp ? "yes" : "",
    withholds.length === allTools.length ? "any" : code(withholds),
    adapter.takesEffort ? "yes" : "",
    (adapter.instructionFiles ?? []).map((names) => code([names].flat()).replaceAll(", ", ", else ")).join(", "),
    [adapter.choosesModel === false && "It cannot choose a model.", adapter.note].filter(Boolean).join(" "),
  ];
}
