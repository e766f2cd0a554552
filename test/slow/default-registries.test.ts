import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { queryDefaultRegistry, type RegistryKind } from "../../src/sandbox/registries/defaults.ts";
import { scratch } from "../support/scratch.ts";
import { writeTools } from "../support/stand-in-tools.ts";
import { installedTool } from "../support/tools.ts";
import { pathWith } from "./gates/toolchains.ts";

/** The hosts that the real tools name, as if those in `missing` were not installed. None of them is contacted. */
async function hostNames(kind: RegistryKind, toolchains: string[], ...missing: string[]) {
  const front = scratch();
  writeTools(front, Object.fromEntries(missing.map((name) => [name, "exit 127"])));
  const { urls } = await queryDefaultRegistry(kind, {
    env: { PATH: `${front}:${pathWith(...toolchains)}:${installedTool("dotnet/lib/dotnet")}` },
    homeFiles: {},
  });
  return urls.map(({ host }) => host);
}

const host = expect.stringMatching(/^\w+(\.\w+)+$/);

test("npm, pnpm and Corepack name one registry, and Yarn 1, Yarn 4 and Corepack another", async () => {
  const npm = await hostNames("npm", [], "pnpm", "corepack");
  expect(npm).toEqual([host]);
  expect(await hostNames("npm", ["node-tools"], "npm", "corepack")).toEqual(npm);
  expect(await hostNames("npm", [], "npm", "pnpm")).toEqual(npm);

  const yarn = await hostNames("yarn", ["node-tools"], "corepack");
  expect(yarn).toEqual([host]);
  expect(yarn).not.toEqual(npm);
  expect(await hostNames("yarn", ["yarn-berry"], "corepack")).toEqual(yarn);
  expect(await hostNames("yarn", [], "yarn")).toEqual(yarn);
});

test("pip names its index and the host of its files, also from its wheel, and uv names the same index", async () => {
  const pip = await hostNames("python", ["python"], "uv");
  expect(pip).toEqual([host, host]);
  expect(await hostNames("python", ["python"], "python3")).toEqual([pip[0]]);

  const bare = scratch();
  writeTools(bare, { python3: `PATH=${pathWith("python")} exec python3 -S "$@"` });
  const { urls } = await queryDefaultRegistry("python", { env: { PATH: `${bare}:/usr/bin:/bin` }, homeFiles: {} });
  expect(urls.map(({ host }) => host)).toEqual(pip);
});

test("Gradle names Maven's registry and that of its plugins", async () => {
  const maven = await hostNames("maven", []);
  expect(await hostNames("gradle", ["gradle"])).toEqual([...maven, host]);
});

test("Go, Cargo, Maven, RubyGems with Bundler, and NuGet name theirs, and no file of this project names any registry", async () => {
  const hosts = [
    ...(await hostNames("goModules", ["go"])),
    ...(await hostNames("goSums", ["go"])),
    ...(await hostNames("cargo", ["rust"])),
    ...(await hostNames("npm", [])),
    ...(await hostNames("yarn", ["node-tools"])),
    ...(await hostNames("python", ["python"])),
    ...(await hostNames("maven", [])),
    ...(await hostNames("rubyGems", [])),
    ...(await hostNames("nuget", [])),
  ];
  expect([...new Set(hosts)]).toEqual(Array(11).fill(host));
  const search = spawnSync("git", ["grep", "-liF", ...hosts.flatMap((name) => ["-e", name])], { encoding: "utf8" });
  expect(search).toMatchObject({ status: 1, stdout: "" });

  const { urls } = await queryDefaultRegistry("cargoLock", { env: { PATH: pathWith("rust") }, homeFiles: {} });
  expect(urls.map(({ protocol }) => protocol)).toEqual(["registry+https:"]);
});
