import { getEventListeners } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ExecError, type ExecOptions, exec, spawn } from "../../src/util/exec.ts";
import { packageRoot } from "../../src/util/package.ts";
import { scratch } from "../support/scratch.ts";

const defaults = { env: { PATH: process.env.PATH }, timeoutMs: 60_000 };
const sh = (script: string, options: Partial<ExecOptions> = {}) =>
  exec("sh", ["-c", script], { ...defaults, ...options });
const eventually = (check: () => void) => vi.waitFor(check, { timeout: 20_000 });

test("any exit status is a result, with the exact bytes that were printed", async () => {
  const input = Buffer.of(0, 255, 10);
  expect(await sh("cat; echo why >&2; exit 3", { input })).toEqual({
    code: 3,
    stdout: input,
    stderr: "why\n",
    truncated: false,
  });
});

test("a command need not read its input, and gets none unless it is given some", async () => {
  expect((await sh("exit 4", { input: Buffer.alloc(5e6) })).code).toBe(4);
  expect((await sh("cat")).stdout).toHaveLength(0);
  expect((await sh("cat", { input: "" })).stdout).toHaveLength(0);
});

test("a command starts even if the working directory has gone", async () => {
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(join(scratch(), "moved"));
  onTestFinished(() => cwd.mockRestore());
  expect(String((await sh("pwd")).stdout)).toBe("/\n");
});

test("no variable is inherited", async () => {
  vi.stubEnv("DUMMY_SECRET", "1");
  onTestFinished(() => void vi.unstubAllEnvs());
  const options = { ...defaults, env: { GIVEN: "1" } };
  expect(String((await exec("/usr/bin/env", [], options)).stdout)).toBe("GIVEN=1\n");
  expect((await spawn("/usr/bin/env", [], { env: options.env, buffer: true })).stdout).toBe("GIVEN=1");
});

test("a command is stopped at its deadline", async () => {
  await expect(sh("exec sleep 600", { timeoutMs: 50 })).rejects.toMatchObject({ name: "ExecError", code: "ETIMEDOUT" });
  expect((await sh("sleep 0.05", { timeoutMs: Number.POSITIVE_INFINITY })).code).toBe(0);
});

test("the deadline holds when the command has exited and its child keeps the pipes open", async () => {
  const script = "while echo tick; do sleep 0.1; done &";
  await expect(sh(script, { timeoutMs: 300 })).rejects.toMatchObject({ code: "ETIMEDOUT" });
});

test("cancelling throws the signal's reason, and stops a detached command's children too", async () => {
  const cwd = scratch();
  const [controller, reason] = [new AbortController(), new Error("Cancelled.")];
  const child = `trap "touch stopped; exit" TERM; touch started; sleep 600 & wait`;
  const running = sh(`sh -c '${child}' & wait`, { cwd, detached: true, signal: controller.signal });
  await eventually(() => readFileSync(join(cwd, "started")));
  controller.abort(reason);
  await expect(running).rejects.toBe(reason);
  await eventually(() => readFileSync(join(cwd, "stopped")));

  await expect(sh("touch late", { cwd, signal: controller.signal })).rejects.toBe(reason);
  expect(existsSync(join(cwd, "late"))).toBe(false);
});

test("a finished command leaves no listener on its signal", async () => {
  const { signal } = new AbortController();
  await sh("true", { signal });
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

test("a command that prints more than maxBytes is stopped, even if it then falls silent", async () => {
  const cut = await sh("printf 123456; exec sleep 600", { maxBytes: 5 });
  expect(cut).toMatchObject({ code: 0, stdout: Buffer.from("12345"), truncated: true });
  expect(await sh("printf 12345; exit 2", { maxBytes: 5 })).toMatchObject({ code: 2, truncated: false });
});

test("a flood on stderr is cut, and does not stop the command", async () => {
  const { code, stderr } = await sh("head -c 11000000 /dev/zero >&2");
  expect([code, stderr.length]).toEqual([0, 10_000_000]);
});

test.each<[string, string, string[], Partial<ExecOptions>]>([
  ["ENOENT", "no-such-command", [], {}],
  ["ENOENT", "sh", [], { cwd: "/no/such/directory" }],
  ["EINVAL", "sh", ["dummy-secret\0"], {}],
  ["E2BIG", "sh", ["x".repeat(3e6)], {}],
  ["SIGKILL", "sh", ["-c", "echo $0 $TOKEN; kill -9 $$"], {}],
  ["ETIMEDOUT", "sh", ["-c", "echo $0 $TOKEN >&2; exec sleep 600"], { timeoutMs: 50 }],
])("the error for %s from %s holds no argument, variable or output", async (code, command, args, options) => {
  const env = { ...defaults.env, TOKEN: "dummy-secret" };
  const error = await exec(command, [...args, "dummy-secret"], { ...defaults, env, ...options }).catch((it) => it);
  expect(error).toBeInstanceOf(ExecError);
  expect(error).toMatchObject({ code, message: expect.stringContaining(command) });
  expect(JSON.stringify(error, Object.getOwnPropertyNames(error))).not.toContain("dummy-secret");
});

test("running out of file descriptors is an error, and does not end the process", async () => {
  const script = `import { closeSync, openSync } from "node:fs";
    import { exec } from "./src/util/exec.ts";
    const run = () => exec("true", [], { env: process.env, timeoutMs: 60_000 }).then(() => "ran", ({ code }) => code);
    const open = [];
    try { for (;;) open.push(openSync("/dev/null")); } catch {}
    const first = await run();
    for (const descriptor of open) closeSync(descriptor);
    console.log(first, await run());`;
  const node = `ulimit -n 500 && '${process.execPath}' --import tsx --input-type=module`;

  const { code, stdout, stderr } = await sh(node, { cwd: packageRoot, input: script });

  expect([code, stdout.toString()], stderr).toEqual([0, "EMFILE ran\n"]);
});
