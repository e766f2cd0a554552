import { describe, expect, test } from "vitest";
import { mayConnect, mayResolve, networkRules } from "../../src/sandbox/network/rules.ts";

// Addresses are only data: nothing here is looked up or connected to.
const publicAddress = "93.184.215.14";
const rules = (...entries: string[]) => networkRules(entries, { urls: [new URL("https://mirror.example/npm")] }, []);
const at = (host: string, port = 443) => ({ host, port });

test.each([publicAddress, "2606:2800:21f::1", `::ffff:${publicAddress}`])("%s is public", (address) => {
  expect(mayConnect(rules("public"), at("any.example"), address)).toBe(true);
  expect(mayConnect(rules("registries"), at("any.example"), address)).toBe(false);
});

test.each(
  [
    ["127.0.0.1", "127.9.9.9", "::1", "0.0.0.0", "0.1.2.3", "::", "::ffff:127.0.0.1", "::ffff:7f00:1", "::7f00:1"],
    ["10.0.0.1", "172.16.0.1", "172.31.255.255", "192.168.1.1", "100.64.0.1", "fc00::1", "fec0::1", "::ffff:10.0.0.1"],
    ["169.254.169.254", "fe80::1", "fe80::1%eth0", "168.63.129.16", "100.100.100.200", "fd00:ec2::254", "fd20:ce::254"],
    ["64:ff9b::a00:1", "2002:a00:1::", "2001::1", "198.18.0.1", "224.0.0.1", "ff02::1", "255.255.255.255", "nonsense"],
  ].flat(),
)("neither `public` nor a wildcard means %s", (address) => {
  expect(mayConnect(rules("public", "*.example"), at("any.example"), address)).toBe(false);
});

test("`public` does not mean the runner's own public address", () => {
  expect(mayConnect(rules("public"), at("any.example"), publicAddress, [publicAddress])).toBe(false);
});

test.each([
  ["Docs.Example", at("docs.example", 8443), publicAddress, true],
  ["docs.example", at("sub.docs.example"), publicAddress, false],
  ["docs.example:80", at("docs.example", 80), publicAddress, true],
  ["docs.example:80", at("docs.example", 443), publicAddress, false],
  ["*.docs.example", at("a.b.docs.example"), publicAddress, true],
  ["*.docs.example", at("otherdocs.example"), publicAddress, false],
  ["docs.example", at("docs.example"), "10.0.0.1", true],
  ["docs.example", at("docs.example"), "127.0.0.1", false],
  ["docs.example:443", at("docs.example"), "169.254.169.254", false],
  ["localhost", at("localhost", 5432), "127.0.0.1", false],
  ["localhost:5432", at("localhost", 5432), "127.0.0.1", true],
  ["localhost:5432", at("localhost", 5433), "127.0.0.1", false],
  ["registries", at("mirror.example"), "10.0.0.1", true],
  ["registries", at("mirror.example", 22), "10.0.0.1", false],
  ["public", at("mirror.example"), "10.0.0.1", false],
])("with %s, %j at %s is allowed: %s", (entry, target, address, allowed) => {
  expect(mayConnect(rules(entry), target, address)).toBe(allowed);
});

test("a name that nothing could allow is not looked up", () => {
  expect(mayResolve(rules("registries", "*.docs.example"), at("data.elsewhere.example"))).toBe(false);
});

describe.each([
  ...["198.18.0.1", "198.19.255.254", "192.0.2.1", "198.51.100.1", "203.0.113.1", "240.0.0.1"],
  ...["::ffff:198.18.0.1", "2001:db8::1", "3fff::1", "2001:2::1"],
])("where DNS answers with the reserved address %s", (address) => {
  test("a registry and a host that is named in full are reached", () => {
    expect(mayConnect(rules("registries"), at("mirror.example"), address)).toBe(true);
    expect(mayConnect(rules("docs.example"), at("docs.example"), address)).toBe(true);
    expect(mayConnect(rules("docs.example:443"), at("docs.example"), address)).toBe(true);
  });

  test("no other host or port is", () => {
    const broad = rules("public", "registries", "*.example");
    for (const target of [at("any.example"), at("*.example"), at(address), at("mirror.example", 22)]) {
      expect(mayConnect(broad, target, address)).toBe(false);
    }
    expect(mayConnect(rules("public"), at("mirror.example"), address)).toBe(false);
  });
});

test("a reserved address of the runner's own needs its port to be named", () => {
  expect(mayConnect(rules("docs.example"), at("docs.example"), "198.18.0.1", ["198.18.0.1"])).toBe(false);
});

test.each(
  [
    [
      "169.254.169.254",
      "::ffff:169.254.169.254",
      "fe80::1",
      "168.63.129.16",
      "100.100.100.200",
      "fd00:ec2::254",
      "fd20:ce::254",
    ],
    ["192.0.0.192", "64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::", "2001::1", "0.0.0.0", "224.0.0.1", "255.255.255.255"],
  ].flat(),
)("neither a registry nor a host that is named in full may resolve to %s", (address) => {
  expect(mayConnect(rules("registries", "mirror.example", "mirror.example:443"), at("mirror.example"), address)).toBe(
    false,
  );
});
