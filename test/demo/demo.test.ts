import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { startDivisi } from "../support/command.ts";
import { scratch } from "../support/scratch.ts";
import { programs } from "./support.ts";

test("with no sandbox, the demo warns, reaches a verified pull request, shows it, and leaves nothing", async () => {
  const temporary = scratch();
  const bin = programs({ bwrap: "exit 1", browser: 'echo "$1" >>"$0.log"' });
  const env = {
    TMPDIR: temporary,
    PATH: `${bin}:${process.env.PATH}`,
    BROWSER: "browser",
    DIVISI_AGENT: "not-defined",
  };
  const demo = startDivisi(["demo", "--open"], scratch(), env);
  await demo.prints(/Press Ctrl-C/);

  const pullUrl = await demo.prints(/http:\S+\/pull\/2/);
  expect(await (await fetch(pullUrl)).text()).toContain("divisi / reading-time");
  await vi.waitFor(() => expect(readFileSync(join(bin, "browser.log"), "utf8")).toContain(pullUrl), 60_000);
  demo.interrupt();

  const { status, stdout, stderr } = await demo.ended;
  expect(status).toBe(0);
  expect(stderr).toContain("There is no sandbox");
  expect(stdout).toContain("No model is called");
  expect(stdout).toContain("Closes #1");
  expect(stdout).toMatch(/success +divisi \/ slug/);
  expect(stdout).toContain("slug: 2");
  expect(stdout).toMatch(/1 blocking finding\. src\/slug\.js:2: .*\n.*every criterion is met/);
  expect(stdout).toContain(".jsonl: verified");
  expect(readdirSync(temporary)).toEqual([]);
});
