import { execFileSync } from "node:child_process";
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { startHttpServer } from "../support/http-server.ts";
import { startLauncher } from "../support/launcher.ts";
import { localProject } from "../support/local.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { writeTools } from "../support/stand-in-tools.ts";
import { installedTool } from "../support/tools.ts";
import { pathWith } from "./gates/toolchains.ts";

const pin = (tool: string, version: string) => ({ tool, version, source: "pins" });
const node22 = () => dirname(installedTool("node-22/bin"));

/** The runner's own registries and certificates, with nothing but these toolchains on PATH. */
function withRegistries(toolchains: string[], settings: object = {}) {
  const server = { network: { setup: ["registries"], gates: [] }, toolchains: settings };
  const { DIVISI_HOME: _home, DIVISI_CONFIG: _config, ...env } = process.env;
  return startLauncher("bubblewrap", { server, env: { ...env, PATH: pathWith(...toolchains) } });
}

test("set-up, the agent's commands and the gates run on the Node in .nvmrc", async () => {
  const project = localProject({
    files: { ".nvmrc": "\uFEFFlts/jod\r\n", ".gitignore": "built\n" },
    settings: { setup: "node -v >built", gates: { test: "grep ^v22 built && npm exec -c 'node -v' | grep ^v22" } },
    server: { sandbox: "bubblewrap", toolchains: { folders: [node22()] } },
  });
  project.agent.on("version").runs("node -v >version.txt");
  const run = await project.runPlan(["version"]);
  expect(run).toMatchObject({ exit: 0, attention: [] });
  expect(run.file("version.txt")).toMatch(/^v22\./);
  expect(JSON.stringify(run.events())).toContain(`{"tool":"node","version":"${run.file("version.txt").slice(1, -1)}"}`);
});

test("a version that the runner lacks needs attention, and the run goes on with the default", async () => {
  const project = localProject({ files: { ".nvmrc": "4.9.1\n" }, settings: { gates: { test: "node -v" } } });
  const run = await project.runPlan(["a"]);
  expect(run.statuses).toEqual({ a: "landed" });
  const mismatch = `\`.nvmrc\` asks for \`node\` \`4.9.1\`, but the runner used \`${process.versions.node}\``;
  expect(run.attention).toContainEqual(expect.stringContaining(mismatch));
});

test.for([
  ["pnpm", "10.28.0"],
  ["yarn", "4.18.1"],
])("with only Corepack and npm on PATH, %s %s comes from the registry", async ([tool, version]) => {
  const { sh, dirs } = await withRegistries(["node-22"]);
  writeFiles(dirs.worktree, { "package.json": JSON.stringify({ packageManager: `${tool}@${version}` }) });
  expect((await sh(`${tool} --version`, { toolchains: [pin(tool, version)] })).output).toBe(`${version}\n`);
});

test("a pnpm that cannot be had leaves the runner's, which neither refuses nor downloads", async () => {
  const { sh, dirs } = await withRegistries(["node-tools"]);
  writeFiles(dirs.worktree, {
    "package.json": JSON.stringify({ packageManager: "pnpm@10.0.99", scripts: { nested: "pnpm --version" } }),
  });
  const exit = await sh("pnpm --version && pnpm --silent run nested", { toolchains: [pin("pnpm", "10.0.99")] });
  expect(exit).toMatchObject({ code: 0, output: "10.34.10\n10.34.10\n", blockedHosts: [] });
});

test("Go comes from the module proxy where the operator allows, and else the runner's reads the module", async () => {
  const files = { "go.mod": "module a\ngo 1.21\ntoolchain go1.27.3\n", "a.go": "package main\nfunc main() {}\n" };
  for (const [install, version] of [
    [false, "go1.26"],
    [true, "go1.27.3"],
  ]) {
    const { sh, dirs } = await withRegistries(["go"], { install });
    writeFiles(dirs.worktree, files);
    const { output } = await sh("go list . && go version", { toolchains: [pin("go", "1.27.3")] });
    expect(output).toContain(`a\ngo version ${version}`);
  }
});

test("uv makes its environment from the runner's Python when .python-version is not met", async () => {
  const { sh, dirs } = await withRegistries(["python"]);
  writeFiles(dirs.worktree, { ".python-version": "3.4\n" });
  const { output } = await sh("uv venv -q && .venv/bin/python -V", { toolchains: [pin("python", "3.4")] });
  expect(output).toMatch(/^Python 3\.11\./);
});

function tarball(name: string, tools: Record<string, string>) {
  const folder = scratch();
  writeTools(`${folder}/${name}`, tools);
  return execFileSync("tar", ["-czC", folder, name]);
}

test("Corepack installs pnpm from a stand-in registry only with a good signature", async () => {
  const [name, version] = ["pnpm", "9.0.0"];
  const content = tarball("package", { "bin/pnpm.cjs": `echo ${version}`, "bin/pnpx.cjs": "" });
  const integrity = `sha512-${createHash("sha512").update(content).digest("base64")}`;
  const [trusted, other] = [1, 2].map(() => generateKeyPairSync("ec", { namedCurve: "P-256" }));
  const key = trusted.publicKey.export({ type: "spki", format: "der" }).toString("base64");

  for (const signer of [trusted, other]) {
    const sig = sign("sha256", Buffer.from(`${name}@${version}:${integrity}`), signer.privateKey).toString("base64");
    const registry = await startHttpServer((response, { url }) => {
      const dist = { tarball: `${registry.url}/package.tgz`, integrity, signatures: [{ keyid: "ours", sig }] };
      response.end(url.endsWith(".tgz") ? content : JSON.stringify({ name, version, dist }));
    });
    const front = scratch();
    writeTools(front, { npm: "echo no npm; exit 1" });
    const { launcher } = await startLauncher("bubblewrap", {
      server: { network: { setup: [`localhost:${registry.port}`] } },
      env: {
        PATH: `${front}:${pathWith("node-22")}`,
        COREPACK_NPM_REGISTRY: registry.url,
        COREPACK_INTEGRITY_KEYS: JSON.stringify({ npm: [{ keyid: "ours", key }] }),
      },
    });
    const request = {
      repository: "acme/web",
      toolchains: [pin(name, version)],
      signal: new AbortController().signal,
    };
    expect((await launcher.toolchains(request)).find((use) => use.tool === name)).toMatchObject(
      signer === trusted ? { version } : { reason: expect.stringContaining("Signature does not match") },
    );
  }
});

test("mise installs Node from a stand-in download site, once set-up may reach it", async () => {
  const name = `node-v99.1.0-linux-${process.arch}`;
  const content = tarball(name, { "bin/node": "echo v99.1.0", "bin/npm": "echo 1.0.0" });
  const site = await startHttpServer((response, { url }) => {
    if (url.endsWith(".tar.gz")) return response.end(content);
    if (url.endsWith(".txt"))
      return response.end(`${createHash("sha256").update(content).digest("hex")}  ${name}.tar.gz`);
    if (url.endsWith("index.json")) return response.end('[{ "version": "v99.1.0", "files": [], "lts": false }]');
    return response.writeHead(404).end();
  });
  const mirror = { MISE_NODE_MIRROR_URL: `${site.url}/`, MISE_NODE_VERIFY: "false", MISE_USE_VERSIONS_HOST: "false" };
  const server = {
    toolchains: { install: true },
    network: { setup: [], gates: [] },
    env: { setup: Object.keys(mirror) },
    repos: { "acme/web": { network: { setup: [`localhost:${site.port}`] } } },
  };
  const { sh, launcher } = await startLauncher("bubblewrap", { server, env: { PATH: pathWith("mise"), ...mirror } });
  const toolchains = [pin("node", "99")];
  const refused = await launcher.toolchains({
    repository: "acme/api",
    toolchains,
    signal: new AbortController().signal,
  });
  expect(refused).toContainEqual(expect.objectContaining({ reason: expect.stringContaining("`mise` failed") }));
  expect((await sh("node -v", { toolchains })).output).toBe("v99.1.0\n");
});
