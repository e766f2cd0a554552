import ipaddr from "ipaddr.js";
import { bare, type HostRule, type NetworkRules, type Target } from "./rules.ts";

/** Whether some address could be allowed. Other names are not even looked up, since a DNS query carries data too. */
export function mayResolve(rules: NetworkRules, target: Target): boolean {
  return rules.anyPublic || matching(rules, target).length > 0;
}

/** Judges one address that the target resolved to. `ownAddresses` are those of the runner's interfaces. */
export function mayConnect(
  rules: NetworkRules,
  target: Target,
  address: string,
  ownAddresses: readonly string[] = [],
): boolean {
  const kind = kindOf(address, ownAddresses);
  if (kind === "public") return mayResolve(rules, target);
  // Strangers may control names under a wildcard, so only a host that is named in full may be private.
  const exact = matching(rules, target).filter(({ host, publicOnly }) => host === target.host && !publicOnly);
  if (kind === "private") return exact.length > 0;
  if (kind === "runner") return exact.some(({ port }) => port !== null);
  return exact.length > 0 && bare(target.host) === address;
}

function matching({ hosts }: NetworkRules, target: Target): HostRule[] {
  return hosts.filter(
    ({ host, port }) =>
      (port ?? target.port) === target.port &&
      (host.startsWith("*.") ? target.host.endsWith(host.slice(1)) : host === target.host),
  );
}

// Clouds' metadata services that lie outside the link-local range.
const metadataAddresses = ["168.63.129.16", "100.100.100.200", "fd00:ec2::254"];

function kindOf(address: string, ownAddresses: readonly string[]): "public" | "private" | "runner" | "special" {
  if (!ipaddr.isValid(address)) return "special";
  const ip = ipaddr.process(address);
  const range = ip.range();
  if (metadataAddresses.includes(ip.toString())) return "special";
  if (range === "loopback" || ownAddresses.includes(ip.toString())) return "runner";
  if (["private", "uniqueLocal", "carrierGradeNat"].includes(range)) return "private";
  const isGlobal = ip.kind() === "ipv4" || ip.match(ipaddr.parseCIDR("2000::/3"));
  return range === "unicast" && isGlobal ? "public" : "special";
}
