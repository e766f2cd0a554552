import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { programs, startDivisi } from "../demo/support.ts";
import { scratch } from "../support/scratch.ts";

test("the demo runs in the sandbox", async () => {
  const { exitCode, stdout } = await startDivisi(["demo"], scratch()).ended;
  expect(stdout).toContain("Sandbox: `bubblewrap`");
  expect(exitCode).toBe(0);
});

test("the demo fails when its gate lets the mistake through", async () => {
  const bin = programs({ bwrap: "exit 1", sh: "exit 0" });
  const { exitCode, stderr } = await startDivisi(["demo"], scratch(), { PATH: `${bin}:${process.env.PATH}` }).ended;
  expect(stderr).toContain("The task `slug` should have landed at attempt 2.");
  expect(exitCode).toBe(1);
});

test("stopped midway, the demo says so and leaves nothing", async () => {
  const temporary = scratch();
  const demo = startDivisi(["demo"], scratch(), { TMPDIR: temporary });
  await demo.prints(/A maintainer labels/);
  demo.interrupt();
  expect(await demo.ended).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("The demo was stopped.") });
  expect(readdirSync(temporary)).toEqual([]);
});
