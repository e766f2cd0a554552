/** `host` is as a URL spells it: lower case, and IPv6 in brackets. */
export interface Target {
  host: string;
  port: number;
}

/** A `host` may start with `*.`, and a null `port` stands for all. */
export interface HostRule {
  host: string;
  port: number | null;
  /** Refuses private addresses and the runner itself. */
  externalOnly?: boolean;
}

/** What a process may reach. */
export interface NetworkRules {
  anyPublic: boolean;
  hosts: HostRule[];
  /** Rules that take time to find, for a target that the others refuse. */
  lookFurther?(target: Target): Promise<HostRule[]>;
  onAllowed?(target: Target): void;
}

/** `entries` are one phase's `network` list. */
export function rulesOf(
  entries: readonly string[],
  registries: { urls: readonly URL[] } & Pick<NetworkRules, "lookFurther" | "onAllowed">,
  reach: readonly URL[],
): NetworkRules {
  const { urls, lookFurther } = entries.includes("registries") ? registries : { urls: [] };
  const named = entries.filter((entry) => entry !== "public" && entry !== "registries").flatMap(hostRuleOf);
  const hosts = [...[...reach, ...urls].map(targetOf), ...named];
  return { anyPublic: entries.includes("public"), hosts, lookFurther, onAllowed: registries.onAllowed };
}

function hostRuleOf(entry: string): HostRule[] {
  if (!URL.canParse(`http://${entry}`)) return [];
  const target = targetOf(new URL(`http://${entry}`));
  return [{ host: target.host, port: /:\d+$/.test(entry) ? target.port : null }];
}

export function targetOf(url: URL): Target {
  return { host: url.hostname.replace(/\.$/, ""), port: Number(url.port || (url.protocol === "https:" ? 443 : 80)) };
}

/** Without the brackets of an IPv6 address. */
export function bare(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}

export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "[::1]" || /^127(?:\.\d+){3}$/.test(host);
}
