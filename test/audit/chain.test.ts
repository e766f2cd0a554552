import { expect, test } from "vitest";
import { canonicalJson } from "../../src/audit/chain.ts";

test("the canonical form sorts keys by UTF-16 unit, and spells numbers and strings as RFC 8785 does", () => {
  const value = JSON.parse('{"9":-0,"\\ufb33":"\\n/","10":1,"\\ud83d\\ude00":"\\ud800","__proto__":[1e21,1e-7]}');
  expect(canonicalJson(value)).toBe('{"10":1,"9":0,"__proto__":[1e+21,1e-7],"😀":"\\ud800","\ufb33":"\\n/"}');
  expect(canonicalJson({ absent: undefined, list: [undefined] })).toBe('{"list":[null]}');
});

test("a number that JSON cannot hold is not taken for null", () => {
  expect(() => canonicalJson(JSON.parse("[1e999]"))).toThrow("Infinity");
});
