import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { maxLineBytes, maxOutputBytes } from "../../src/sandbox/output.ts";
import { killOwnerProcesses } from "../../src/sandbox/processes.ts";
import { startLauncher, uniqueSleep } from "../support/launcher.ts";
import { testInBoth } from "../support/sandbox.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

/** Stops the launch when it prints `ready`. */
function stopWhenReady() {
  const stop = new AbortController();
  return { signal: stop.signal, onLine: (line: string) => line === "ready" && stop.abort() };
}

testInBoth("a process starts in its worktree, with its arguments as they are and its status kept", async (sandbox) => {
  const { launch, launcher, dirs } = await startLauncher(sandbox);
  const exit = await launch("sh", ["-c", 'pwd; printf "%s|" "$@"; echo made >file; exit 3', "-", "a b", "$(id)", "--"]);
  expect(exit).toMatchObject({
    ending: "exited",
    code: 3,
    output: `${launcher.inside(dirs).worktree}\na b|$(id)|--|`,
  });
  expect([launcher.sandbox, readFileSync(join(dirs.worktree, "file"), "utf8")]).toEqual([sandbox, "made\n"]);
});

testInBoth("stdin is closed, after the prompt if there is one, which need not be read", async (sandbox) => {
  const { sh } = await startLauncher(sandbox);
  const stdin = "x".repeat(2_000_000);
  expect((await sh("cat; echo done")).output).toBe("done\n");
  expect((await sh("wc -c", { stdin })).output.trim()).toBe("2000000");
  expect((await sh("true", { stdin })).code).toBe(0);
});

testInBoth("a process gets the basics and its phase's variables, and no others", async (sandbox) => {
  const { sh, launcher, dirs } = await startLauncher(sandbox, {
    env: { PRIVATE_KEY: "dummy-app-key", NPM_TOKEN: "dummy-npm-token" },
    server: { repos: { "acme/web": { env: { setup: ["NPM_TOKEN"] } } } },
  });
  const { home, tmp } = launcher.inside(dirs);
  const script = 'echo "$HOME $TMPDIR $CI $OWN <$NPM_TOKEN> <$PRIVATE_KEY$DIVISI_HOME>"';
  expect((await sh(script, { phase: "setup", env: { OWN: "1" } })).output).toBe(
    `${home} ${tmp} true 1 <dummy-npm-token> <>\n`,
  );
  expect((await sh(script, { phase: "agent" })).output).toContain("<> <>");
  expect((await sh(script, { phase: "setup", repository: "acme/other" })).output).toContain("<> <>");
});

testInBoth("an agent can commit, and a repository's own identity wins", async (sandbox) => {
  const { sh } = await startLauncher(sandbox);
  const commit = "git commit -q --allow-empty -m x";
  const exit = await sh(
    `git init -q -b main && ${commit} && git config user.name Own && ${commit} && git log --format=%an`,
  );
  expect(exit.output).toBe("Own\nDivisi\n");
});

testInBoth("a command that cannot start is distinguished from one that fails or is killed", async (sandbox) => {
  const { launch, sh, dirs } = await startLauncher(sandbox);
  writeFiles(dirs.worktree, { plain: "", orphan: "#!/no/such/interpreter\n" });
  chmodSync(join(dirs.worktree, "orphan"), 0o755);
  for (const command of ["no-such-tool", "./plain", "./orphan"]) {
    const output = expect.stringContaining(command);
    expect(await launch(command, [])).toMatchObject({ ending: "not-started", code: null, output });
  }
  expect((await launch("echo", ["a\0b"])).ending).toBe("not-started");
  expect(await sh("exit 127")).toMatchObject({ ending: "exited", code: 127 });
  expect(await sh("kill -9 $$")).toMatchObject({ ending: "exited", code: null });
});

testInBoth("SIGTERM reaches a shell's child, which gets time to clean up", async (sandbox) => {
  const { sh, dirs } = await startLauncher(sandbox, { graceMs: 60_000 });
  const tidy = `process.on("SIGTERM", () => setTimeout(() => { console.log("tidied"); process.exit(); }, 50));`;
  writeFiles(dirs.worktree, { "tidy.js": `${tidy} setInterval(() => {}, 1000); console.log("ready");` });
  const exit = await sh("node tidy.js; echo after", stopWhenReady());
  expect(exit).toMatchObject({ ending: "stopped", code: null, output: "ready\ntidied\n" });
});

testInBoth("a process that ignores SIGTERM is killed, and one that hangs times out", async (sandbox) => {
  const { sh } = await startLauncher(sandbox, { graceMs: 50 });
  const sleep = uniqueSleep();
  expect((await sh(`trap "" TERM; echo ready; ${sleep.command}`, stopWhenReady())).ending).toBe("stopped");
  expect((await sh(sleep.command, { timeoutMs: 1 })).ending).toBe("timed-out");
  expect(sleep.count()).toBe(0);
});

test("a launch that is already stopped starts nothing", async () => {
  const { sh, dirs } = await startLauncher("none");
  expect((await sh("touch ran", { signal: AbortSignal.abort() })).ending).toBe("stopped");
  expect(readdirSync(dirs.worktree)).toEqual([]);
});

testInBoth("a listener that throws ends the process and not the runner", async (sandbox) => {
  const { sh } = await startLauncher(sandbox);
  const onLine = () => {
    throw new Error("cannot parse");
  };
  await expect(sh(`echo line; ${uniqueSleep().command}`, { onLine })).rejects.toThrow("cannot parse");
});

testInBoth("both streams are masked, though a secret comes in pieces", async (sandbox) => {
  const { sh, secrets } = await startLauncher(sandbox);
  secrets.add("dummy-password");
  const [lines, live] = [[] as string[], [] as string[]];
  const exit = await sh("printf dummy-; echo dummy-password >&2; printf 'password\\r\\nlast'", {
    onLine: (line) => lines.push(line),
    onOutput: (text) => live.push(text),
  });
  expect(lines).toEqual(["[masked]", "last"]);
  expect(exit.output.match(/\[masked\]/g)).toHaveLength(2);
  expect(live.join("")).toBe(exit.output);
});

test("past the limit, output keeps its start and its end, and an endless line is cut", async () => {
  const { sh } = await startLauncher("none");
  const lines: string[] = [];
  let live = "";
  const { output } = await sh("echo first; head -c 30000000 /dev/zero; echo; echo last", {
    onLine: (line) => lines.push(line),
    onOutput: (text) => {
      live += text;
    },
  });
  expect([output.slice(0, 6), output.slice(-5), output.length]).toEqual(["first\n", "last\n", maxOutputBytes]);
  expect(output.includes("[cut: 30000012 bytes in all")).toBe(true);
  expect(lines.map((line) => Buffer.byteLength(line))).toEqual([5, maxLineBytes, 4]);
  expect(live.length).toBeLessThan(maxOutputBytes + 100);
  expect(live.slice(-100)).toContain("[cut");
});

test("the private home is populated without following a link that a process left there", async () => {
  const root = scratch({ "operator/.config/mise/config.toml": '[env]\nKEY = "x"\n[tools]\nnode = "20"\n' });
  const outside = scratch();
  const { sh } = await startLauncher("none", { root });
  const first = await sh(`cd; cat .config/mise/*; rm -r .config .gitconfig; ln -s ${outside} .config`);
  expect(first.output).toBe('[tools]\nnode = "20"\n');
  await sh(`cd; rm .gitconfig; ln -s ${outside}/planted .gitconfig`);
  expect((await sh("true")).code).toBe(0);
  expect(readdirSync(outside)).toEqual([]);
});

describe.runIf(existsSync("/proc/self"))("leftovers", () => {
  const started = (sleep: { command: string }, prefix: string) =>
    `${prefix} sh -c 'echo >started; exec ${sleep.command}' & read _ <started;`;

  testInBoth("nothing outlives a launch: no daemon, and nothing that holds its pipes", async (sandbox) => {
    const { sh } = await startLauncher(sandbox);
    const sleep = uniqueSleep();
    const daemons = ["", "setsid", "env -i", "setsid nohup >/dev/null 2>&1"].map((prefix) => started(sleep, prefix));
    expect(await sh(`mkfifo started; ${daemons.join("")} echo done`)).toMatchObject({ code: 0, output: "done\n" });
    expect(sleep.count()).toBe(0);
  });

  testInBoth("an owner's processes can be ended from outside, and nobody else's are", async (sandbox) => {
    const [owner, left, others] = [randomUUID(), uniqueSleep(), uniqueSleep()];
    const bystander = spawn("sh", ["-c", `exec ${others.command}`], { detached: true });
    onTestFinished(() => void bystander.kill());
    await once(bystander, "spawn");
    const stop = new AbortController();
    const [dead, alive] = [await startLauncher(sandbox, { owner }), await startLauncher(sandbox)];
    const abandoned = dead.sh(`setsid ${left.command} & env -i ${left.command}`);
    const running = alive.sh(others.command, { signal: stop.signal });
    await expect.poll(() => [left.count(), others.count()], { timeout: 60_000 }).toEqual([2, 2]);

    await killOwnerProcesses(owner);
    expect([left.count(), others.count()]).toEqual([0, 2]);
    stop.abort();
    await Promise.all([abandoned, running]);
  });
});

describe("without a working bubblewrap", () => {
  const broken = () => {
    const folder = scratch({ bwrap: "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1" });
    chmodSync(join(folder, "bwrap"), 0o755);
    return { PATH: `${folder}:/usr/bin:/bin` };
  };

  test("a server refuses to start, and gives both remedies", async () => {
    const remedy = expect.stringMatching(/apt install bubblewrap.*sandbox: none/);
    await expect(startLauncher("auto", { env: broken() })).rejects.toMatchObject({ problem: { remedy } });
  });

  test("a local run warns and goes on, unless bubblewrap was asked for by name", async () => {
    const warnings: string[] = [];
    const options = { env: broken(), warn: (message: string) => warnings.push(message) };
    const { launcher } = await startLauncher("auto", options);
    expect([launcher.sandbox, launcher.canOverlay]).toEqual(["none", false]);
    expect(warnings).toEqual([expect.stringMatching(/no sandbox.*(uid map|Linux)/)]);
    await expect(startLauncher("bubblewrap", options)).rejects.toThrow("bubblewrap does not work here");
  });
});
