import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { askForDefault, type RegistryKind } from "../../src/sandbox/network/default-registries.ts";
import { scratch } from "../support/scratch.ts";
import { writeTools } from "../support/stand-in-tools.ts";
import { pathWith } from "./gates/toolchains.ts";

/** The hosts that the real tools name, as if those in `missing` were not installed. None of them is contacted. */
async function hostsOf(kind: RegistryKind, toolchains: string[], ...missing: string[]) {
  const front = scratch();
  writeTools(front, Object.fromEntries(missing.map((name) => [name, "exit 127"])));
  const { urls } = await askForDefault(kind, { env: { PATH: `${front}:${pathWith(...toolchains)}` }, homeFiles: {} });
  return urls.map(({ host }) => host);
}

const host = expect.stringMatching(/^\w+(\.\w+)+$/);

test("npm, pnpm and Corepack name one registry, and Yarn 1, Yarn 4 and Corepack another", async () => {
  const npm = await hostsOf("npm", [], "pnpm", "corepack");
  expect(npm).toEqual([host]);
  expect(await hostsOf("npm", ["node-tools"], "npm", "corepack")).toEqual(npm);
  expect(await hostsOf("npm", [], "npm", "pnpm")).toEqual(npm);

  const yarn = await hostsOf("yarn", ["node-tools"], "corepack");
  expect(yarn).toEqual([host]);
  expect(yarn).not.toEqual(npm);
  expect(await hostsOf("yarn", ["yarn-berry"], "corepack")).toEqual(yarn);
  expect(await hostsOf("yarn", [], "yarn")).toEqual(yarn);
});

test("pip names its index and the host of its files, also from its wheel, and uv names the same index", async () => {
  const pip = await hostsOf("python", ["python"], "uv");
  expect(pip).toEqual([host, host]);
  expect(await hostsOf("python", ["python"], "python3")).toEqual([pip[0]]);

  const bare = scratch();
  writeTools(bare, { python3: `PATH=${pathWith("python")} exec python3 -S "$@"` });
  const { urls } = await askForDefault("python", { env: { PATH: `${bare}:/usr/bin:/bin` }, homeFiles: {} });
  expect(urls.map(({ host }) => host)).toEqual(pip);
});

test("Go and Cargo name theirs, and no file of this project names any registry", async () => {
  const hosts = [
    ...(await hostsOf("goModules", ["go"])),
    ...(await hostsOf("goSums", ["go"])),
    ...(await hostsOf("cargo", ["rust"])),
    ...(await hostsOf("npm", [])),
    ...(await hostsOf("yarn", ["node-tools"])),
    ...(await hostsOf("python", ["python"])),
  ];
  expect([...new Set(hosts)]).toEqual(Array(7).fill(host));
  const search = spawnSync("git", ["grep", "-liF", ...hosts.flatMap((name) => ["-e", name])], { encoding: "utf8" });
  expect(search).toMatchObject({ status: 1, stdout: "" });

  const { urls } = await askForDefault("cargoLock", { env: { PATH: pathWith("rust") }, homeFiles: {} });
  expect(urls.map(({ protocol }) => protocol)).toEqual(["registry+https:"]);
});
