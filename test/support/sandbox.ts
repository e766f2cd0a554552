import { spawnSync } from "node:child_process";
import { test } from "vitest";

const trial = ["--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc"];

/** Asked of bubblewrap itself, so that a bug in the product cannot turn its own tests off. */
export const hasBubblewrap = spawnSync("bwrap", [...trial, "--dev", "/dev", "perl", "-e", "1"]).status === 0;

/** A test that needs bubblewrap. Without it, the test is named and left out; the slow suite then fails. */
export function sandboxTest(name: string, body: () => Promise<void>) {
  test(name, ({ skip }) => {
    if (hasBubblewrap) return body();
    process.stderr.write(`Left out, since bubblewrap does not work here: ${name}\n`);
    return skip("bubblewrap does not work here");
  });
}

/** A test of what must hold with and without a sandbox. */
export function testInBoth(name: string, body: (sandbox: "bubblewrap" | "none") => Promise<void>) {
  test(`${name} (none)`, () => body("none"));
  sandboxTest(`${name} (bubblewrap)`, () => body("bubblewrap"));
}
