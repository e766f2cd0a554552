import { execFileSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import { startHttpServer } from "../support/http-server.ts";
import { startLauncher } from "../support/launcher.ts";
import { localProject } from "../support/local.ts";
import { ask } from "../support/publishing.ts";
import { scratch } from "../support/scratch.ts";
import { standInManagers } from "../support/stand-in-tools.ts";
import { startWorld } from "../support/world.ts";

// An intercepting network: it answers for `.example` with a reserved address, which leads to this machine's loopback.
const { reserved, dialled } = vi.hoisted(() => ({ reserved: "198.18.0.7", dialled: new Set<string>() }));
vi.mock("node:dns/promises", () => ({
  lookup: async (name: string) => (name.endsWith(".example") ? [{ address: reserved, family: 4 }] : []),
}));
vi.mock("node:net", async (original) => {
  const net = await original<typeof import("node:net")>();
  const connect = (options) => {
    if (options.host !== "checked.invalid") return net.connect(options);
    options.lookup("", {}, (_, addresses) => dialled.add(addresses[0].address));
    return net.connect({ ...options, host: "127.0.0.1" });
  };
  return { ...net, connect };
});

test.each(["mirror", "default"])(
  "npm installs from a %s registry that resolves to a reserved address",
  async (kind) => {
    dialled.clear();
    const manifest = { name: "greeting", version: "1.0.0" };
    const source = scratch({
      "package/package.json": JSON.stringify(manifest),
      "package/index.js": 'console.log("hi")',
    });
    const tarball = execFileSync("tar", ["-cz", "package"], { cwd: source });
    const { port } = await startHttpServer((response, { url, headers }) => {
      const versions = { "1.0.0": { ...manifest, dist: { tarball: `http://${headers.host}/greeting.tgz` } } };
      response.end(url.endsWith(".tgz") ? tarball : JSON.stringify({ "dist-tags": { latest: "1.0.0" }, versions }));
    });
    const registry = `http://npm.example:${port}/`;
    const realNpm = execFileSync("sh", ["-c", "command -v npm"], { encoding: "utf8" }).trim();
    const { PATH } = standInManagers({ npm: kind === "default" ? `echo ${registry}` : "exit 1" });
    const { sh } = await startLauncher("bubblewrap", {
      env: { PATH, npm_config_globalconfig: "/none", ...(kind === "mirror" && { npm_config_registry: registry }) },
      server: { network: { setup: ["public", "registries"] } },
    });
    const install = (from: string) =>
      sh(
        `${realNpm} install --silent --no-audit --no-update-notifier --fetch-retries=0 --registry=${from} greeting && node -e 'require("greeting")'`,
        {
          phase: "setup",
          helpers: [realNpm],
        },
      );

    const refused = await install(`http://other.example:${port}/`);
    expect([refused.blockedHosts, [...dialled]]).toEqual([[{ host: "other.example", phase: "setup" }], []]);
    expect(await install(registry)).toMatchObject({ code: 0, output: "hi\n", blockedHosts: [] });
    expect([...dialled]).toEqual([reserved]);
  },
);

// No entry allows the name, so it is not even looked up.
const settings = { setup: "curl -sSf https://downloads.invalid/tool", gates: { test: "true" } };
const server = { sandbox: "bubblewrap", network: { setup: [], agent: [], gates: [] } };
const advice = /The sandbox blocked `downloads\.invalid`\. .* `network\.setup` in server\.yml/;

test("a local run whose set-up is blocked names the host and the setting", async () => {
  const { runPlan, divisi, planFile } = localProject({ settings, server });
  expect(await runPlan(["one"])).toMatchObject({ status: "failed", reason: expect.stringMatching(advice) });
  const { stdout, stderr } = await divisi("run", "--plan", planFile(["one"]));
  expect(stdout + stderr).toMatch(advice);
});

test("so does the comment on GitHub", async () => {
  const world = await startWorld({ settings, server });
  const issue = await ask(world, ["one"]);
  await world.settle();
  expect(issue.lastBotComment()).toMatch(advice);
});
