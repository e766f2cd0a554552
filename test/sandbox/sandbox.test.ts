import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { startLauncher } from "../support/launcher.ts";
import { sandboxTest, testInBoth } from "../support/sandbox.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { writeTools } from "../support/stand-in-tools.ts";

const planted = "dummy-planted-secret";

sandboxTest("a process has no capabilities, is not root, and sees no other process", async () => {
  const { sh } = await startLauncher("bubblewrap");
  const { output } = await sh("grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status; id -un; echo /proc/[0-9]*");
  expect(output).toMatch(/^CapEff:\s0+\nCapBnd:\s0+\nNoNewPrivs:\s1\nagent\n\/proc\/1 \/proc\/2 \/proc\/3\n$/);
});

sandboxTest("only its own folders are writable, and little of /etc and nothing of /run is there", async () => {
  const tools = scratch();
  const { sh } = await startLauncher("bubblewrap", { server: { mounts: [tools] } });
  const paths = `. $HOME $TMPDIR /tmp / /usr /etc /sandbox /dev ${tools} /proc/sys/kernel/core_pattern`;
  const writable = await sh(`for path in ${paths}; do test -w $path && echo $path; done`);
  expect(writable.output).toBe(".\n/sandbox/home\n/sandbox/tmp\n/tmp\n");
  const absent = "/etc/shadow /etc/ssh /etc/ssl/private /etc/environment /var /run /sys";
  expect((await sh(`for path in ${absent}; do test -e $path && echo $path; done`)).output).toBe("");
});

sandboxTest("what is hidden stays hidden under a mount, though the mirror's objects show", async () => {
  const root = scratch({
    "notes.txt": "shown",
    "state/keys/audit": planted,
    "state/other-attempt/file": planted,
    "state/mirror/objects/pack": "shown",
    "state/mirror/config": planted,
    "operator/.ssh/id": planted,
    "checkout/uncommitted": planted,
    "keys/app.pem": planted,
  });
  symlinkSync(root, join(root, "alias"));
  const hidden = [join(root, "alias/checkout"), join(root, "keys/app.pem")];
  const { sh, dirs } = await startLauncher("bubblewrap", { root, hidden, server: { mounts: [root] } });
  dirs.readOnly.push(join(root, "state/mirror/objects"));
  const { output } = await sh(`cd ${root}; grep -r -e shown -e ${planted} . | sort`);
  expect(output).toBe("./notes.txt:shown\n./state/mirror/objects/pack:shown\n");
});

sandboxTest("toolchains in the operator's home work, without the credentials beside them", async () => {
  const root = scratch();
  const home = join(root, "operator");
  writeTools(home, {
    ".cargo/bin/cargo": 'cat "$RUSTUP_HOME/toolchains/stable"',
    ".pyenv/shims/python": 'cat "$PYENV_ROOT/versions/3"',
    ".nvm/versions/node/v20/bin/tool": 'cat "$(dirname "$0")/../lib/code"',
    "conda/bin/solver": `cat ${home}/conda/share/data`,
    ".local/pipx/venvs/linter/bin/linter": `cat ${home}/.local/pipx/venvs/linter/lib/code`,
    "project/bin/script": "echo project",
  });
  writeFiles(home, {
    ".rustup/toolchains/stable": "rust\n",
    ".pyenv/versions/3": "python\n",
    ".nvm/versions/node/v20/lib/code": "node\n",
    "conda/conda-meta/history": "",
    "conda/share/data": "conda\n",
    ".local/pipx/venvs/linter/lib/code": "pipx\n",
    "project/.git/HEAD": "",
  });
  const beside = [".npmrc", ".cargo/credentials.toml", ".cargo/config.toml", ".nvm/versions/node/v20/etc/npmrc"];
  beside.push("conda/.condarc", ".local/share/keyrings/login", ".local/lib/token", "project/lib/settings");
  writeFiles(home, Object.fromEntries(beside.map((path) => [path, `# ${planted}`])));
  mkdirSync(join(home, ".local/bin"));
  symlinkSync("../pipx/venvs/linter/bin/linter", join(home, ".local/bin/linter"));
  const bins = [
    "",
    ".cargo/bin",
    ".pyenv/shims",
    ".nvm/versions/node/v20/bin",
    "conda/bin",
    ".local/bin",
    "project/bin",
  ];
  const PATH = [...bins.map((bin) => join(home, bin)), "/usr/bin", "/bin"].join(":");

  // The home is also the folder that `serve` was started in.
  const { sh } = await startLauncher("bubblewrap", { root, env: { PATH }, hidden: [home] });
  const { output } = await sh(`cargo; python; tool; solver; linter; script; grep -r ${planted} ${root} $HOME`);
  expect(output).toBe("rust\npython\nnode\nconda\npipx\nproject\n");
});

sandboxTest("a checkout's tools on PATH do not bring the checkout in", async () => {
  const checkout = scratch({ "node_modules/package/index.js": planted, "node_modules/.bin/tool": "" });
  const env = { PATH: `${checkout}/node_modules/.bin:/usr/bin:/bin` };
  const { sh } = await startLauncher("bubblewrap", { env, hidden: [checkout] });
  expect((await sh(`test -e ${checkout} || echo absent`)).output).toBe("absent\n");
});

sandboxTest("a command brings its own installation, and nothing beside it", async () => {
  const root = scratch({ "node_modules/dependency/word": "installed\n", "beside.txt": planted });
  writeTools(root, { "node_modules/agent/cli": `cat ${root}/node_modules/dependency/word; ls ${root}` });
  symlinkSync("node_modules/agent/cli", join(root, "agent"));
  const { launch } = await startLauncher("bubblewrap");
  expect((await launch(join(root, "agent"), [])).output).toBe("installed\nagent\nnode_modules\n");
});

sandboxTest("a link left in the worktree does not choose what the next launch is shown", async () => {
  const outside = scratch();
  writeTools(outside, { tool: `echo ${planted}` });
  const { launch, sh, dirs } = await startLauncher("bubblewrap");
  await sh(`ln -s ${outside}/tool tool`);
  for (const command of ["./tool", "/sandbox/work/tool", join(dirs.worktree, "tool")]) {
    expect((await launch(command, [])).ending).toBe("not-started");
  }
});

testInBoth("a tool's login folder appears in the private home", async (sandbox) => {
  const login = scratch({ token: "old\n" });
  const { sh, launcher, dirs } = await startLauncher(sandbox);
  const mounts = [{ source: login, target: join(launcher.inside(dirs).home, ".config/tool"), writable: true }];
  expect((await sh("cat ~/.config/tool/token; echo new >~/.config/tool/token", { mounts })).output).toBe("old\n");
  expect(readFileSync(join(login, "token"), "utf8")).toBe("new\n");
});

sandboxTest("a link left where a mount will go is removed, not followed", async () => {
  const [login, outside] = [scratch({ token: "shown\n" }), scratch()];
  const { sh } = await startLauncher("bubblewrap");
  await sh(`ln -s ${outside} ~/.config`);
  const mounts = [{ source: join(login, "token"), target: "/sandbox/home/.config/tool/token" }];
  expect((await sh("cat ~/.config/tool/token", { mounts })).output).toBe("shown\n");
  expect(readdirSync(outside)).toEqual([]);
});

sandboxTest("an overlay is writable, and what it shares stays as it was; without overlays, that is known", async () => {
  const [lower, upper, work] = [scratch({ file: "shared\n" }), scratch(), scratch()];
  const { sh, launcher, dirs } = await startLauncher("bubblewrap");
  dirs.overlays.push({ lower, upper, work, target: join(dirs.worktree, "node_modules") });
  const exit = sh("echo mine >>node_modules/file; cat node_modules/file");
  if (launcher.canOverlay) expect((await exit).output).toBe("shared\nmine\n");
  else await expect(exit).rejects.toThrow("The sandbox did not start");
  expect(readFileSync(join(lower, "file"), "utf8")).toBe("shared\n");
  // The kernel leaves this one without any permission.
  if (existsSync(join(work, "work"))) chmodSync(join(work, "work"), 0o700);
});

sandboxTest("a sandbox that cannot be built is an error, not a failed command", async () => {
  const { sh } = await startLauncher("bubblewrap");
  const mounts = [{ source: scratch(), target: "/usr/no/such/folder" }];
  await expect(sh("true", { mounts })).rejects.toThrow(/The sandbox did not start: bwrap: /);
});

sandboxTest("scripts can write to /dev/stdout and /dev/stderr, and to the fixed /tmp", async () => {
  const { sh } = await startLauncher("bubblewrap");
  const exit = await sh("set -e; echo a >/dev/stdout; echo a >/dev/stderr; echo a >/tmp/a; cat /tmp/a");
  expect(exit).toMatchObject({ code: 0, output: "a\na\na\n" });
});

sandboxTest("a process that closes its output is still waited for", async () => {
  const { sh } = await startLauncher("bubblewrap");
  expect(await sh("exec >&- 2>&-; git --version >version; exit 4")).toMatchObject({ ending: "exited", code: 4 });
});
