import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { toml } from "../../src/adapters/families/toml.ts";

test("a TOML parser reads a tool's settings back as they were", () => {
  const server = { name: 'a "b".c', args: ["C:\\x", "two\nlines", "é"], env: {} };
  const settings = { off: false, mcp: { "with.dot": { limit: 3 }, servers: [server, { env: { KEY: "= #" } }] } };
  expect(parse(toml(settings))).toEqual(settings);
});
