import { execFileSync } from "node:child_process";
import { homedir } from "node:os";
import { expect, test } from "vitest";
import { startHttpServer } from "../support/http-server.ts";
import { startLauncher } from "../support/launcher.ts";
import { hasBubblewrap } from "../support/sandbox.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

test("bubblewrap works here, so that the quick suite has left out no test", () => {
  expect(hasBubblewrap).toBe(true);
});

/** The machine's own toolchains, wherever they are installed. */
const withOwnTools = () =>
  startLauncher("bubblewrap", {
    env: { PATH: process.env.PATH, HOME: homedir() },
    server: { network: { gates: [] } },
  });

test("a C program is built with make and runs", async () => {
  const { sh, dirs } = await withOwnTools();
  writeFiles(dirs.worktree, { "hello.c": '#include <stdio.h>\nint main(void) { puts("hello"); }' });
  expect(await sh("make -s hello && ./hello")).toMatchObject({ code: 0, output: "hello\n" });
});

test("a Python environment made by set-up serves a later gate, with processes and a server on loopback", async () => {
  const { sh, dirs } = await withOwnTools();
  writeFiles(dirs.worktree, {
    "check.py": `
import getpass, http.server, multiprocessing, pathlib, ssl, threading, urllib.request
if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool: print(pool.map(abs, [-1, -2]))
    server = http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(urllib.request.urlopen(f"http://localhost:{server.server_port}/check.py").status)
    print(getpass.getuser(), pathlib.Path.home())`,
  });
  expect(await sh("python3 -m venv .venv")).toMatchObject({ code: 0 });
  expect((await sh(".venv/bin/python check.py 2>/dev/null")).output).toBe("[1, 2]\n200\nagent /sandbox/home\n");
});

async function withRegistry() {
  const manifest = { name: "greeting", version: "1.0.0" };
  const source = scratch({ "package/package.json": JSON.stringify(manifest), "package/index.js": 'console.log("hi")' });
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: source });
  const registry = await startHttpServer((response, { url, headers }) => {
    const versions = { "1.0.0": { ...manifest, dist: { tarball: `http://${headers.host}/greeting.tgz` } } };
    response.end(url.endsWith(".tgz") ? tarball : JSON.stringify({ "dist-tags": { latest: "1.0.0" }, versions }));
  });
  const npmrc = `registry=${registry.url}/\n//127.0.0.1:${registry.port}/:_authToken=dummy-operator-token\n`;
  const machine = await startLauncher("bubblewrap", {
    root: scratch({ "operator/.npmrc": npmrc }),
    env: { PATH: process.env.PATH },
    server: { network: { setup: ["registries"], gates: [] } },
  });
  writeFiles(machine.dirs.worktree, { "package.json": "{}" });
  return { ...machine, registry };
}

const install = "npm install --silent --no-audit --no-update-notifier --fetch-retries=0";
const proxyOnly = { NO_PROXY: "", no_proxy: "" };

test.each([
  ["a forwarded port", {}],
  ["the proxy", proxyOnly],
])("npm installs from the runner's registry through %s, without the operator's token", async (_, env) => {
  const { sh, launcher, registry } = await withRegistry();
  const exit = await sh(`${install} greeting && node -e 'require("greeting")'`, { phase: "setup", env });
  expect(exit).toMatchObject({ code: 0, output: "hi\n", blockedHosts: [] });
  expect(JSON.stringify(registry.requests)).not.toContain("dummy-operator-token");
  expect(await launcher.registries.includes([], ({ origin }) => origin === registry.url)).toBe(true);
});

test("npm is refused in a phase without `registries`, and the host is reported", async () => {
  const { sh, registry } = await withRegistry();
  const exit = await sh(`${install} greeting`, { phase: "gates", env: proxyOnly });
  expect(exit).toMatchObject({ code: 1, blockedHosts: [{ host: `localhost:${registry.port}`, phase: "gates" }] });
  expect(registry.requests).toEqual([]);
});
