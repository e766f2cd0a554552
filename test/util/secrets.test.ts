import { generateKeyPairSync } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createSecrets } from "../../src/util/secrets.ts";

const key = `dummy-key-???>>>~~~${"0123456789abcdefghij".repeat(4)}`;
const token = `ghs_${"A1b2".repeat(9)}`;
const pem = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" });
const base64 = (text: string) => Buffer.from(text).toString("base64");
const wrapped = (text: string) => text.replace(/.{76}/g, "$&\n");

function knowing(...values: string[]) {
  const secrets = createSecrets();
  for (const value of values) secrets.add(value);
  return secrets;
}

test("a secret is masked, and the text around it is kept", () => {
  expect(knowing(key).mask(`a ${key} b ${key}${key}\n`)).toBe("a [masked] b [masked][masked]\n");
});

test.each(["", "u", "u:", "user:"])("base64 of %j and a secret is masked, plain, URL-safe or wrapped", (before) => {
  const text = `${before}${key}\n`;
  for (const encoded of [base64(text), Buffer.from(text).toString("base64url"), wrapped(base64(text))]) {
    expect(knowing(key).mask(encoded)).toMatch(/^.{0,7}\[masked\].{0,6}$/);
  }
});

test.each([
  ["as it is", pem, "[masked]\n"],
  ["in JSON", JSON.stringify(pem), '"[masked]\\n"'],
  ["in JSON in JSON", JSON.stringify(JSON.stringify(pem.trim())), '"\\"[masked]\\""'],
  ["with other line ends", pem.replaceAll("\n", "\r\n"), "[masked]\r\n"],
  ["indented", `key: |\n  ${pem.trim().replaceAll("\n", "\n  ")}`, "key: |\n  [masked]"],
  ["without its first and last line", pem.split("\n").slice(1, -2).join("\n"), "[masked]"],
])("a PEM key is masked %s", (_, text, masked) => {
  expect(knowing(pem).mask(text)).toBe(masked);
});

test("a secret with quotes is masked in JSON and in an address", () => {
  const password = 'pa"ss\\word/é';
  const text = `${JSON.stringify(password)} ${encodeURIComponent(password)}`;
  expect(knowing(password).mask(text)).toBe('"[masked]" [masked]');
});

test.each(["Łukasz-secret", "пароль-секрет", "🔑-long-secret"])(
  "%s is masked, but not its letters' low bytes",
  (secret) => {
    const lookalike = Buffer.from(secret, "latin1").toString("latin1");
    expect(knowing(secret).mask(`é🙂 ${secret} ${lookalike}`)).toBe(`é🙂 [masked] ${lookalike}`);
  },
);

test("secrets that overlap leave nothing of either", () => {
  expect(knowing("first-shared", "shared-second").mask("<first-shared-second>")).toBe("<[masked]>");
});

test("what is shaped like a GitHub token is masked, but not a long name that contains its prefix", () => {
  const name = "highs_and_lows_of_the_last_twelve_months_by_region";
  expect(knowing().mask(`Use ${token}. ${name} "\\n${token}"`)).toBe(`Use [masked]. ${name} "\\n[masked]"`);
});

test("short values are ignored, and a secret is forgotten once all who added it let go", () => {
  const secrets = knowing("short", "         ");
  const [first, second] = [secrets.add(key), secrets.add(key)];
  first[Symbol.dispose]();
  expect(secrets.mask(`short ${key}`)).toBe("short [masked]");
  second[Symbol.dispose]();
  expect(secrets.mask(key)).toBe(key);
});

test("a file holds a secret only if it is a known one", () => {
  const secrets = knowing(key);
  expect(secrets.foundIn(Buffer.concat([Buffer.from([0, 0xe2, 0xff, 0xe2]), Buffer.from(key)]))).toBe(true);
  expect(secrets.foundIn(Buffer.from(base64(`x${key}`)))).toBe(true);
  expect(secrets.foundIn(Buffer.from(`${token} ${key.slice(0, -1)}`))).toBe(false);
});

test("however a stream is cut, it is masked as the whole text would be", () => {
  const secrets = knowing(key, pem);
  const piece = fc.constantFrom(
    key,
    pem,
    JSON.stringify(pem),
    wrapped(base64(`a${key}`)),
    token,
    "dummy-",
    "gh",
    "é\n",
  );
  const sizes = fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(piece), sizes, (pieces, sizes) => {
      const text = pieces.join(" ");
      const masker = secrets.masker();
      let masked = "";
      for (let at = 0, turn = 0; at < text.length; turn++) {
        const size = sizes[turn % sizes.length];
        masked += masker.write(text.slice(at, at + size));
        at += size;
      }
      expect(masked + masker.end()).toBe(secrets.mask(text));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a stream holds back only what may begin a secret, and never a finished line for a few letters", () => {
  const masker = knowing("dummy-password").masker();
  expect(masker.write("one dummy-")).toBe("one ");
  expect(masker.write("run end\n")).toBe("dummy-run end\n");
  expect(masker.write("ummy-password!")).toBe("[masked]!");
});
