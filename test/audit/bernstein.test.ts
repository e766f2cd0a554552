import { createHmac, hkdfSync } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { verifyBernstein } from "../../src/audit/verify/bernstein.ts";
import { sha256 } from "../../src/util/digest.ts";
import { localProject } from "../support/local.ts";
import { scratch } from "../support/scratch.ts";

const key = "made-up-key";

/** Four entries in Python's spelling, the last in scheme 2. */
function sample() {
  let prev = "0".repeat(64);
  const details = [
    '{"n": 1.0}',
    `{"a": 1, "hmac": "${"f".repeat(64)}", "prev_hmac": "${"e".repeat(64)}"}`,
    '{"name": "zo\\u00eb"}',
    "{}",
  ];
  return details.map((detail, index) => {
    const head = `{"actor": "x", "details": ${detail}, "event_type": "task.done"`;
    const rest = `, "prev_hmac": "${prev}", "resource_id": "t", "resource_type": "task"${index === 3 ? ', "scheme": 2' : ""}, "timestamp": "2026-01-01T00:00:00.000000Z"}`;
    const [secret, prefix] =
      index === 3 ? [Buffer.from(hkdfSync("sha256", key, "", "audit", 32)), "bernstein:audit:v2"] : [key, ""];
    prev = createHmac("sha256", secret)
      .update(prefix + prev + head + rest)
      .digest("hex");
    return { hmac: prev, line: `${head}, "hmac": "${prev}"${rest}\n` };
  });
}

function files(under = "") {
  const [a, b, c, d] = sample();
  const leaves = [
    { file: "2026-01-02.jsonl", hash: b.hmac },
    { file: "2026-01-03.jsonl", hash: d.hmac },
  ];
  return {
    [`${under}archive/2026-01-01.jsonl.gz`]: gzipSync(a.line),
    [`${under}2026-01-02.jsonl`]: `${b.line}\n`,
    [`${under}2026-01-03.jsonl`]: c.line + d.line,
    [`${under}merkle/seal-1.json`]: JSON.stringify({
      root_hash: sha256(`merkle:${b.hmac}:${d.hmac}`),
      leaf_count: 2,
      leaves,
    }),
  };
}

test("`verify` finds Bernstein's logs in a checkout, and checks their chain and seal", async () => {
  const keyFile = join(scratch({ key: `${key}\n` }), "key");
  const project = localProject({ files: files(".sdd/audit/"), env: { BERNSTEIN_AUDIT_KEY_PATH: keyFile } });
  expect(await project.divisi("audit", "verify")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/4 entries of Bernstein's in 3 files[\s\S]*1 Merkle seal/),
  });
});

test.each([
  ["an edited entry", "2026-01-03.jsonl", (text: string) => text.replace("zo", "Zo"), 1, "HMAC is wrong"],
  ["a removed entry", "2026-01-02.jsonl", () => "", 1, "does not follow"],
  ["a shortened log", "2026-01-03.jsonl", (text: string) => text.split(/(?<=\n)/)[0], null, "shortened"],
  ["an unknown scheme", "2026-01-03.jsonl", (text: string) => text.replace('"scheme": 2', '"scheme": 3'), 2, "unknown"],
  ["an edited seal", "merkle/seal-1.json", (text: string) => text.replace('"hash":"', '"hash":"0'), null, "damaged"],
])("%s of Bernstein's fails", async (_, file, change, line, cause) => {
  const folder = scratch(files());
  writeFileSync(join(folder, file), change(readFileSync(join(folder, file), "utf8")));
  expect((await verifyBernstein(join(folder, "2026-01-03.jsonl"), key)).fault).toEqual({
    line,
    cause: expect.stringContaining(cause),
  });
});

// The fixture follows Bernstein's format, and was written with Python's `json.dumps(entry, sort_keys=True)` and `hmac`.
test("Python's spelling of Unicode, numbers and key order verifies, and so does a nested `hmac`", async () => {
  const { fault, checks } = await verifyBernstein("test/audit/fixtures/2026-01-01.jsonl", key);
  expect([fault, checks[0]]).toEqual([null, expect.stringContaining("3 entries")]);
});

test("a log of Bernstein's with no seal verifies, with a note that it could have been shortened", async () => {
  const log = join(scratch({ "2026-01-01.jsonl": sample()[0].line }), "2026-01-01.jsonl");
  expect(await verifyBernstein(log, key)).toMatchObject({ ok: true, notes: [expect.stringContaining("no seal")] });
});

test("a seal over an odd number of files pairs the last leaf with itself", async () => {
  const [a, b, , d] = sample();
  const leaves = [a, b, d].map(({ hmac }, index) => ({ file: `2026-01-0${index + 1}.jsonl`, hash: hmac }));
  const parent = (left: string, right: string) => sha256(`merkle:${left}:${right}`);
  const seal = { root_hash: parent(parent(a.hmac, b.hmac), parent(d.hmac, d.hmac)), leaf_count: 3, leaves };
  const folder = scratch({ ...files(), "merkle/seal-1.json": JSON.stringify(seal) });
  expect((await verifyBernstein(join(folder, "2026-01-03.jsonl"), key)).fault).toBeNull();
});
