import { distance } from "fastest-levenshtein";
import { quoted } from "../../util/quoting.ts";
import { field } from "./fields.ts";

/** `public`, `registries`, `localhost:PORT`, or a host with an optional port, in lower case. */
export const networkEntry = field((written) => {
  const entry = written.trim().toLowerCase();
  const cause = `${quoted(written)} is not a host.`;
  if (entry.includes("://")) {
    const host = URL.canParse(entry) ? new URL(entry).host : "example.com";
    return { cause: "This is an address, not a host.", remedy: `Write the host alone: ${quoted(host)}.` };
  }
  const [, host, port] = /^(\[[\da-f:.]+\]|(?:\*\.)?[\w-]+(?:\.[\w-]+)*)(?::(\d+))?$/.exec(entry) ?? [];
  if (host === undefined) {
    return { cause, remedy: "Use `public`, `registries`, `localhost:PORT`, `HOST` or `HOST:PORT`." };
  }
  if (port !== undefined && (Number(port) < 1 || Number(port) > 65_535)) {
    return { cause, remedy: "Use a port from 1 to 65535." };
  }
  if (entry === "localhost") return { cause: "`localhost` needs a port.", remedy: "Write it as `localhost:5432`." };
  if (isMistakenKeyword(entry)) {
    return { cause, remedy: "Use `public` for any public address, `registries` for packages, or `[]` for nothing." };
  }
  return entry;
});

/** As a host's name, it would allow nothing and nobody would be told. */
function isMistakenKeyword(entry: string): boolean {
  if (["none", "all", "any", "true", "false", "registry"].includes(entry)) return true;
  return ["public", "registries"].some((keyword) => entry !== keyword && distance(entry, keyword) <= 2);
}
