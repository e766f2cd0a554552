import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { servicesStatusPath } from "../../src/sandbox/services/services.ts";
import { startLauncher, uniqueSleep } from "../support/launcher.ts";
import { sandboxTest, testInBoth } from "../support/sandbox.ts";

const service = (name: string, run: string, ready: string | null = null, env = {}) => ({ name, run, ready, env });
const broken = service("db", "seq 5000; echo no space left >&2; exit 3", "false");

testInBoth("services are ready in order before the command, stay out of its way, and end with it", async (sandbox) => {
  const { sh } = await startLauncher(sandbox);
  const sleep = uniqueSleep();
  // The first `ready` fails, which spares the wait that a launch without a sandbox would add.
  const upOnSecondTry = (name: string) => `test -e ${name}.asked && test -e ${name} || { touch ${name}.asked; false; }`;
  const services = [
    service("front", `cat; echo noise; echo noise >&2; echo one >front; exec ${sleep.command}`, upOnSecondTry("front")),
    service("daemon", `${sleep.command} & cp front copy; mv copy daemon`, upOnSecondTry("daemon")),
  ];
  const lines: string[] = [];
  const exit = await sh("cat daemon -; exit 7", {
    services,
    stdin: "prompt\n",
    onLine: (line) => lines.push(line),
  });
  expect(exit).toMatchObject({ ending: "exited", code: 7, output: "one\nprompt\n" });
  expect([lines, sleep.count()]).toEqual([["one", "prompt"], 0]);
});

testInBoth("a missing command, a signal and a stop end a launch as they do without services", async (sandbox) => {
  const { launch, sh } = await startLauncher(sandbox);
  const sleep = uniqueSleep();
  const services = [service("db", "exit 0", "true")];
  expect(await launch("./missing", [], { services })).toMatchObject({ ending: "not-started", code: null });
  expect(await sh("kill -KILL $$", { services })).toMatchObject({ ending: "exited", code: null, output: "" });

  const stop = new AbortController();
  const stopped = sh("echo ran", { services: [service("db", sleep.command, "false")], signal: stop.signal });
  await expect.poll(sleep.count, { timeout: 60_000 }).toBe(1);
  stop.abort();
  expect([await stopped, sleep.count()]).toMatchObject([{ ending: "stopped", output: "" }, 0]);
});

testInBoth("a failed service keeps a gate from running, and an agent starts and can read why", async (sandbox) => {
  const { sh, dirs } = await startLauncher(sandbox);
  const why = /The service `db` exited with status 3\.\nThe end of its output:\n\d{4}\n[\d\n]+5000\nno space left\n/;
  const gate = await sh("touch ran", { services: [broken] });
  expect(gate).toMatchObject({ code: 126, output: expect.stringMatching(why) });
  expect(existsSync(join(dirs.worktree, "ran"))).toBe(false);

  const agent = await sh("echo ran", { services: [broken, service("cache", "true", "true")], phase: "agent" });
  expect(agent).toMatchObject({ code: 0, output: expect.stringMatching(why) });
  const status = readFileSync(servicesStatusPath(dirs), "utf8");
  expect([why.test(status), status.endsWith("The service `cache` is ready.\n")]).toEqual([true, true]);
});

test("a service without `ready` that fails at once is noticed", async () => {
  const { sh } = await startLauncher("none");
  const exit = await sh("true", { services: [service("db", "exit 1")] });
  expect(exit).toMatchObject({ code: 126, output: "[divisi] The service `db` exited with status 1.\n" });
});

sandboxTest("a service's variables replace none of the launcher's or the agent's, and it gets no key", async () => {
  const { sh } = await startLauncher("bubblewrap");
  const env = { DB: "db", HOME: "/x", HTTPS_PROXY: "x", DIVISI_PHASE: "x", MODEL: "x", MODEL_URL: "x" };
  const show = (who: string) =>
    `echo "${who} $DB $HOME \${HTTPS_PROXY%:*} $DIVISI_PHASE $MODEL $MODEL_URL $KEY" >>seen`;
  const exit = await sh(`${show("agent")}; cat seen`, {
    phase: "agent",
    env: { KEY: "key", MODEL: "own", DIVISI_PHASE: "task" },
    reservedEnv: ["MODEL_URL"],
    services: [service("db", `${show("run")}; touch up`, `test -e up && ${show("ready")}`, env)],
  });
  expect(exit.output.split("\n").sort()).toEqual([
    "",
    "[divisi] A service's `env` cannot set `HOME`, `HTTPS_PROXY`, `DIVISI_PHASE`, `MODEL` and `MODEL_URL` for this command.",
    "agent db /sandbox/home http://127.0.0.1 task own  key",
    "ready db /sandbox/home http://127.0.0.1 task x x ",
    "run db /sandbox/home http://127.0.0.1 task x x ",
  ]);
});

sandboxTest("a service's variables have no effect on bubblewrap, which runs outside the sandbox", async () => {
  const { sh, root } = await startLauncher("bubblewrap");
  // The dynamic linker of each program that gets these writes a file, if it can see the folder.
  const env = { LD_DEBUG: "files", LD_DEBUG_OUTPUT: join(root, "operator/linker") };
  const exit = await sh('echo "$LD_DEBUG"', { services: [service("db", "true", "true", env)] });
  expect(exit.output).toMatch(/^files$/m);
  expect(readdirSync(join(root, "operator"))).toEqual([".profile"]);
});

test("without a sandbox, launches with services take turns, and one that waits can be stopped", async () => {
  const { sh } = await startLauncher("none");
  const services = [service("db", "mkdir port && touch up", "test -e up")];
  const stop = new AbortController();
  const said: string[] = [];
  const first = sh("rmdir port; rm up", { services });
  const stopped = sh("true", { services, signal: stop.signal });
  const last = sh("rmdir port; rm up", { services, onOutput: (text) => said.push(text) });
  stop.abort();
  expect(await Promise.race([first, stopped])).toMatchObject({ ending: "stopped" });
  expect(await Promise.all([first, last])).toMatchObject(Array(2).fill({ code: 0, output: "" }));
  expect(said).toEqual([expect.stringContaining("take turns")]);
});
