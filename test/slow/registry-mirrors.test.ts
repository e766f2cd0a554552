import { expect, test } from "vitest";
import { startHttpServer } from "../support/http-server.ts";
import { startLauncher } from "../support/launcher.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { installedTool } from "../support/tools.ts";
import { pathWith } from "./gates/toolchains.ts";

const secret = "dummy-operator-password";

const tools = {
  Maven: {
    settings: (url: string) => ({
      ".m2/settings.xml": `<settings>
        <servers><server><id>own</id><username>me</username><password>${secret}</password></server></servers>
        <mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>${url}/own</url></mirror></mirrors>
      </settings>`,
    }),
    files: {},
    command: "mvn -B example:greeting:1:run",
  },
  RubyGems: {
    settings: (url: string) => ({ ".gemrc": `:sources:\n- ${url.replace("//", `//me:${secret}@`)}/own/\n` }),
    files: {},
    command: "gem fetch greeting",
  },
  Bundler: {
    settings: (url: string) => ({
      ".bundle/config": `---\nBUNDLE_MIRROR__HTTPS://GEMS__INVALID/: "${url}/own/"\nBUNDLE_127__0__0__1: "me:${secret}"\n`,
    }),
    files: { Gemfile: 'source "https://gems.invalid"\ngem "greeting"\n' },
    command: "bundle lock",
  },
  NuGet: {
    settings: (url: string) => ({
      ".nuget/NuGet/NuGet.Config": `\uFEFF<?xml version="1.0" encoding="utf-8"?><configuration>
        <packageSources><add key="own" value="${url}/own/index.json" allowInsecureConnections="true" /></packageSources>
        <packageSourceCredentials><own><add key="ClearTextPassword" value="${secret}" /></own></packageSourceCredentials>
      </configuration>`,
    }),
    files: {},
    command: "dotnet package search greeting",
  },
};

test.each(Object.entries(tools))(
  "%s asks the runner's mirror from the sandbox, and is given no password",
  async (_, { settings, files, command }) => {
    const mirror = await startHttpServer((response) => response.writeHead(404).end());
    const root = scratch();
    writeFiles(`${root}/operator`, settings(mirror.url));
    const { sh, dirs } = await startLauncher("bubblewrap", {
      root,
      env: { PATH: `${pathWith()}:${installedTool("dotnet/lib/dotnet")}` },
      server: { network: { gates: ["registries"] } },
    });
    writeFiles(dirs.worktree, files);
    const { output } = await sh(command);
    expect(mirror.requests[0]?.url, output).toMatch(/^\/own\//);
    expect(await sh(`grep -rl ${secret} "$HOME"`)).toMatchObject({ code: 1, output: "" });
  },
);
