import { createHmac } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parsePublicKeys } from "../../src/audit/keys.ts";
import { type Trust, verifyLog } from "../../src/audit/verify/log.ts";
import { projectWithReceipt } from "./receipt.ts";

test("any change to a byte or a line of a real log fails, with either key alone, and names the line", async () => {
  const { run, log, envelopePath, publicKey, hmacKey, rechained } = await projectWithReceipt();
  const byHmac: Trust = { hmacKey, publicKeys: [], signature: "optional" };
  const bySignature: Trust = {
    hmacKey: null,
    publicKeys: parsePublicKeys("", readFileSync(publicKey, "utf8")),
    signature: "required",
  };
  const envelope = readFileSync(envelopePath, "utf8");
  const errorIn = async (
    content: Buffer | string,
    trust: Trust,
    beside: string | null = trust === byHmac ? null : envelope,
  ) =>
    (await verifyLog({ name: "log", run: run.run, envelope: beside, chunks: () => [Buffer.from(content)] }, trust))
      .fault;
  const bytes = Buffer.from(log);
  const lines = log.split(/(?<=\n)/);
  const lineAt = (index: number) => bytes.subarray(0, index).toString().split("\n").length;

  const [byte, line] = [fc.nat(bytes.length - 2), fc.nat(lines.length - 1)];
  const splice = (index: number, ...values: number[]) =>
    Buffer.concat([bytes.subarray(0, index), Buffer.from(values), bytes.subarray(index + 1)]);
  const tamperings = fc.oneof(
    fc.tuple(byte, fc.integer({ min: 1, max: 255 })).map(([at, bits]) => [splice(at, bytes[at] ^ bits), lineAt(at)]),
    byte.map((at) => [splice(at), lineAt(at)]),
    line.map((at) => [lines.toSpliced(at, 1).join(""), at + 1]),
    line.map((at) => [lines.slice(0, at).join(""), at + 1]),
    line.map((at) => [lines.toSpliced(at, 0, lines[at]).join(""), at + 2]),
    fc
      .tuple(line, line)
      .filter(([from, to]) => from !== to)
      .map(([from, to]) => [lines.toSpliced(from, 1).toSpliced(to, 0, lines[from]).join(""), Math.min(from, to) + 1]),
  );
  for (const trust of [byHmac, bySignature]) {
    expect([await errorIn(log, trust), await errorIn(log.replaceAll("\n", "\r\n"), trust)]).toEqual([null, null]);
    const isCaught = async ([content, at]) => void expect((await errorIn(content, trust))?.line).toBe(at);
    await fc.assert(fc.asyncProperty(tamperings, isCaught), { seed: 7, numRuns: 300 });
  }

  const { at, data, prev, seq, hmac } = run.events().at(-1);
  const text = `{"at":"${at}","data":{"previous":null,"tree":"${data.tree}"},"prev":"${prev}","run":"${run.run}","seq":${seq},"type":"run.sealed","v":1}`;
  expect(createHmac("sha256", hmacKey).update(text).digest("hex")).toBe(hmac);

  const events = run.events();
  const forged = rechained(events.with(3, { ...events[3], at: "2020-01-01T00:00:00.000Z" }));
  expect(await errorIn(forged, bySignature)).toEqual({ line: 4, cause: expect.stringContaining("chained anew") });
  expect(await errorIn(rechained([...events, events[1]]), byHmac)).toEqual({
    line: lines.length + 1,
    cause: expect.stringContaining("extended"),
  });
  for (const [key, decoy] of [
    ['"type":', '"type":"decoy",'],
    ['"type":', '"typ\\u0065" :"decoy",'],
    ['"rules":', '"rules":":",'],
  ]) {
    expect(await errorIn(log.replace(key, decoy + key), byHmac)).toEqual({
      line: 1,
      cause: expect.stringContaining("repeats a key"),
    });
  }
  const likeKeys = rechained(events.with(3, { ...events[3], data: [': "a": 1', { "\\": ":" }] }));
  expect(await errorIn(likeKeys, byHmac)).toBeNull();
  expect((await errorIn(log, bySignature, null))?.cause).toContain("envelope (.intoto.jsonl) is missing");
  expect((await errorIn(log, bySignature, envelope.replace('"payload":"ey', '"payload":"eY')))?.cause).toContain(
    "No trusted key",
  );
});

test("an auditor with a clone and the public key checks a squash merge, and sees what changed after gating", async () => {
  const { project, run, publicKey } = await projectWithReceipt();
  const verify = (...args: string[]) => project.divisi("audit", "verify", ...args);
  project.git("checkout", "-q", "main");
  project.git("checkout", run.branch, "--", ".");
  project.commit("Squash");
  renameSync(project.home, `${project.home}.elsewhere`);

  expect(await verify()).toMatchObject({ status: 1, stderr: expect.stringContaining("no key") });
  expect(existsSync(project.home)).toBe(false);
  expect(await verify("--public-key", publicKey, "--commit", "HEAD")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(
      /verified\n {2}chain: .*HMACs not checked.*\n {2}seal: .*\n {2}signature: .*\n {2}commit: HEAD has the gated tree/,
    ),
  });

  writeFileSync(join(project.root, ".divisi/audit/extra.sh"), "");
  writeFileSync(join(project.root, "a.txt"), "slipped in");
  project.commit("Tamper");
  expect(await verify(run.auditLog, "--public-key", publicKey, "--commit", "HEAD")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("These files differ: `.divisi/audit/extra.sh` and `a.txt`."),
  });
});

test("logs name their predecessors and outlive a rotation, and a swapped or missing one is noticed", async () => {
  const { project, run: first, publicKey: oldKey, logPath, envelopePath, log } = await projectWithReceipt();
  const newKey = join(project.folder, "new.pem");
  writeFileSync(newKey, (await project.divisi("audit", "key", "--rotate")).stdout);
  const second = await project.runPlan(["b"]);
  project.git("checkout", "-q", second.branch);
  const verify = async (...args: string[]) =>
    JSON.parse((await project.divisi("audit", "verify", "--json", ...args)).stdout);

  const both = await verify("--commit", "HEAD");
  expect(both.ok).toBe(true);
  expect(both.logs[1].checks).toContain(`link: it follows run ${first.run}`);
  expect((await verify("--public-key", newKey)).logs.map(({ ok }) => ok)).toEqual([false, true]);
  expect((await verify("--public-key", newKey, "--public-key", oldKey)).ok).toBe(true);

  rmSync(logPath);
  expect((await verify()).logs[0].fault.cause).toContain("cannot be read");
  rmSync(envelopePath);
  expect(await verify()).toMatchObject({
    ok: true,
    logs: [{ notes: [expect.stringContaining(`previous run, ${first.run}`)] }],
  });
  writeFileSync(join(project.root, second.auditLog), log);
  expect((await verify()).logs[0].fault).toEqual({ line: 1, cause: expect.stringContaining("swapped") });
});
