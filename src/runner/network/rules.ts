/** `host` is as a URL spells it: lower case, and IPv6 in brackets. */
export interface Target {
  host: string;
  port: number;
}

/** What a process may reach. A `host` may start with `*.`, and a null `port` stands for all. */
export interface NetworkRules {
  anyPublic: boolean;
  hosts: { host: string; port: number | null }[];
}

/** `entries` are one phase's `network` list. */
export function rulesOf(entries: readonly string[], registries: readonly URL[], reach: readonly URL[]): NetworkRules {
  const urls = [...reach, ...(entries.includes("registries") ? registries : [])];
  const named = entries.filter((entry) => entry !== "public" && entry !== "registries").flatMap(hostRuleOf);
  return { anyPublic: entries.includes("public"), hosts: [...urls.map(targetOf), ...named] };
}

function hostRuleOf(entry: string): NetworkRules["hosts"] {
  if (!URL.canParse(`http://${entry}`)) return [];
  const target = targetOf(new URL(`http://${entry}`));
  return [{ host: target.host, port: /:\d+$/.test(entry) ? target.port : null }];
}

export function targetOf(url: URL): Target {
  return { host: url.hostname.replace(/\.$/, ""), port: Number(url.port || (url.protocol === "https:" ? 443 : 80)) };
}

export function bare(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}

export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "[::1]" || /^127(?:\.\d+){3}$/.test(host);
}
