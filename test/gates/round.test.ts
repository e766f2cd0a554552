import { join } from "node:path";
import { expect, test } from "vitest";
import { fingerprint } from "../../src/gates/reports/fingerprint.ts";
import { gate, gatedRepository } from "../support/gates.ts";
import { scratch } from "../support/scratch.ts";

const files = { "a.txt": "one\n" };
const junit = (...cases: string[]) => `<testsuite>${cases.join("")}</testsuite>`;
const [passing, failing] = ['<testcase name="a"/>', '<testcase name="b"><failure message="no"/></testcase>'];
const reported = (name: string, run: string) => gate(name, run, { report: { format: "junit", files: "**/junit.xml" } });

test("one passing gate costs one checkout and one launch", async () => {
  const repository = await gatedRepository(files, { gates: [gate("check", "cat a.txt")] });
  const { verdict } = await repository.round();
  expect(verdict("check")).toMatchObject({ result: "passed", flaky: false, printed: "one\n", tests: null });
  expect(repository.counts).toEqual({ checkouts: 1, launches: 1 });
});

test("when set-up fails, that is reported first and no gate runs", async () => {
  const setup = { run: "echo no such package; exit 1", detected: false };
  const repository = await gatedRepository(files, { setup, gates: [gate("check", "true")] });
  let told = 0;
  const { verdict } = await repository.round(repository.base, () => told++);
  expect(verdict("check")).toMatchObject({ result: "not-run", printed: "no such package\n" });
  expect([told, repository.counts.launches]).toEqual([1, 0]);
});

test("a gate that is missing, or times out, does not pass", async () => {
  const slow = gate("slow", "trap 'exit 0' TERM; sleep 60 & wait", { timeoutMs: 200 });
  const { results, verdict } = await (
    await gatedRepository(files, { gates: [slow, gate("gone", "no-such-tool")] })
  ).round();
  expect(results).toEqual({ slow: "failed", gone: "not-run" });
  expect(verdict("slow").printed).toContain("stopped after 0.2 s");
});

test("a stopped round gives no verdict", async () => {
  const repository = await gatedRepository(files, { gates: [gate("check", "echo stop me; sleep 60")] });
  await expect(repository.round()).rejects.toThrow(/abort/);
});

test("a gate that passes in a second checkout is flaky, and one that needs its own leftovers fails", async () => {
  const onceOnly = (path: string) => `test -f ${path} || { touch ${path}; echo unlucky; exit 1; }`;
  const gates = [
    gate("build", "echo built > out"),
    gate("flaky", `cat out && { ${onceOnly(join(scratch(), "seen"))}; }`),
    gate("leftover", onceOnly("seen")),
  ];
  const { verdict } = await (await gatedRepository(files, { gates })).round();
  expect(verdict("build")).toMatchObject({ result: "passed", flaky: false });
  expect(verdict("flaky")).toMatchObject({
    result: "passed",
    flaky: true,
    printed: expect.stringContaining("unlucky"),
  });
  expect(verdict("leftover")).toMatchObject({ result: "failed", flaky: false });
});

test("what set-up or a gate rewrites is shown and undone, and what they make stays", async () => {
  const setup = { run: "echo set-up > a.txt; touch installed", detected: false };
  const gates = [
    gate("format", "grep one a.txt && echo two > a.txt; touch built"),
    gate("check", "cat a.txt; ls built installed"),
  ];
  const repository = await gatedRepository(files, { setup, gates });
  const round = await repository.round();
  expect(repository.text(round.setup?.output)).toMatch(/Set-up rewrote `a.txt`.*\+set-up/s);
  expect(round.verdict("format").printed).toMatch(/This gate rewrote `a.txt`.*-one\n\+two/s);
  expect(round.verdict("check").printed).toBe("one\nbuilt\ninstalled\n");
});

test("only a report that the gate itself wrote is trusted, and its failures count", async () => {
  const gates = [
    reported("committed", "true"),
    reported("own", `mkdir -p out; echo '${junit(passing, failing)}' > out/junit.xml`),
    reported("leftover", "true"),
    reported("broken", "echo nonsense > out/junit.xml"),
    gate("printed", `echo hello; echo '${junit(passing)}'`, { report: { format: "junit" } }),
  ];
  const { verdict } = await (await gatedRepository({ "junit.xml": junit(passing) }, { gates })).round();
  expect(verdict("committed")).toMatchObject({ tests: null, printed: expect.stringContaining("wrote no report") });
  expect(verdict("own")).toMatchObject({ result: "failed", tests: { passed: 1, failed: 1 } });
  expect(verdict("leftover")).toMatchObject({ result: "passed", tests: null });
  expect(verdict("broken")).toMatchObject({ tests: null, printed: expect.stringContaining("could not be read") });
  expect(verdict("printed").tests).toMatchObject({ passed: 1 });
});

test("failures that differ only in timings and paths have one fingerprint", () => {
  const output = (ms: number, folder: string, got: number) =>
    `not ok (${ms}ms)\n at /tmp/${folder}/a.js:3\n got ${got}`;
  expect(fingerprint(output(1.5, "x1", 2))).toBe(fingerprint(output(70, "y/z", 2)));
  expect(fingerprint(output(1.5, "x1", 2))).not.toBe(fingerprint(output(1.5, "x1", 3)));
  expect(fingerprint(" \n")).toBeNull();
});

test("a gate is flaky when its own runner had to try a test again", async () => {
  const xml = '<testsuite><testcase classname="A" name="b"><flakyFailure message="once"/></testcase></testsuite>';
  const gates = [gate("test", `echo '${xml}'`, { report: { format: "junit" } })];
  const { verdict } = await (await gatedRepository({ "a.txt": "" }, { gates })).round();
  expect(verdict("test")).toMatchObject({ result: "passed", flaky: true, tests: { passed: 1, failed: 0 } });
});
