import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { say } from "../../src/cli/terminal.ts";
import { loadOperatorSettings } from "../../src/config/operator.ts";
import type { OperatorSettings } from "../../src/config/settings.ts";
import { createLauncher } from "../../src/sandbox/process/launcher.ts";
import { createSecrets } from "../../src/util/secrets.ts";
import type { GitHubStandIn } from "../github/stand-in.ts";
import { Script } from "../script.ts";
import { scriptStory } from "./story.ts";

/** The demo server's settings, all inside `folder`. Of the user's environment only PATH is used, so no key is in reach. */
export async function demoSettings(folder: string, github: GitHubStandIn): Promise<OperatorSettings> {
  const agent = new Script(join(folder, "script"));
  scriptStory(agent);
  const env = {
    ...github.env(),
    PATH: [process.env.PATH, dirname(process.execPath)].join(delimiter),
    HOME: join(folder, "home"),
    HOST: "127.0.0.1",
    PORT: "0",
    DIVISI_HOME: join(folder, "state"),
    DIVISI_ADMIN_TOKEN: randomBytes(16).toString("hex"),
  };
  const file = {
    mounts: [agent.folder],
    network: { setup: [], agent: [], gates: [] },
    github: { writeIntervalMs: 0, writesPerHour: 0 },
    agents: { scripted: agent.settings("scripted") },
    defaults: { agent: "scripted" },
  };
  for (const path of [env.HOME, env.DIVISI_HOME]) mkdirSync(path);
  writeFileSync(join(env.DIVISI_HOME, "server.yml"), JSON.stringify(file));
  const settings = loadOperatorSettings({ env });

  // A real server refuses to start without a sandbox. Here, only the demo's own script runs.
  const warn = (message: string): void =>
    say(`Warning: ${message} The demo goes on, since it runs only its own script.\n`);
  const { sandbox } = await createLauncher({ settings, secrets: createSecrets(), owner: "demo", warn });
  return { ...settings, sandbox: sandbox === "none" ? "none" : "auto" };
}
