import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openInBrowser } from "../../src/cli/browser.ts";
import { say } from "../../src/cli/terminal.ts";
import { followProgress } from "../../src/local/run-feed.ts";
import { startServer } from "../../src/server/server.ts";
import type { Store } from "../../src/store/store.ts";
import { messageOf } from "../../src/util/errors.ts";
import { plainLog } from "../../src/util/log.ts";
import { stopRequested } from "../../src/util/signals.ts";
import { issuePage } from "../github/json/issues.ts";
import { startGitHubStandIn } from "../github/stand-in.ts";
import { untilQuiet } from "../quiet.ts";
import { reportResult } from "./report.ts";
import { demoSettings } from "./settings.ts";
import { story } from "./story.ts";

const introduction = `Divisi demo: from an issue to a pull request, on this machine alone.

  Real      the server, signed webhooks, git, worktrees, the gate (\`node --test\`), the merge queue, the audit log
  Stand-in  GitHub is a small local imitation
  Scripted  the plan, and every edit by the agent, its one mistake included. No model is called, and nothing is spent
`;

const patienceMs = 5 * 60_000;

/** Gives the exit status: 0 only when the pull request, its checks and its log are as they should be. */
export async function runDemo(keepOpen: boolean): Promise<number> {
  console.log(introduction);
  const stopped = stopRequested();
  const folder = await realpath(await mkdtemp(join(tmpdir(), "divisi-demo-")));
  await using _folder = { [Symbol.asyncDispose]: () => rm(folder, { recursive: true, force: true, maxRetries: 3 }) };
  await using github = await startGitHubStandIn();
  const repository = await github.addRepository({ name: story.repository, files: story.files });
  const settings = await demoSettings(folder, github);
  const server = await startServer({ settings, runner: true, log: plainLog("error", (line) => say(line)) });
  await using _server = { [Symbol.asyncDispose]: () => server.stop(0) };
  github.deliverTo(server.url);
  using _progress = followFirstRun(server.store);

  const issue = await repository.maintainer.opensIssue(story.title, { body: story.body });
  console.log(`A maintainer labels ${story.repository}#${issue.number} \`orchestrate\`: ${story.title}\n`);
  await repository.maintainer.labels(issue);

  const impatience = new AbortController();
  void stopped.then(() => impatience.abort("The demo was stopped."));
  setTimeout(() => impatience.abort("The demo did not finish in five minutes."), patienceMs).unref();
  const faults = await untilQuiet(github, server.store, { signal: impatience.signal }).then(
    () => reportResult({ repository, issue, settings, store: server.store, folder }),
    (error: unknown) => [String(impatience.signal.reason ?? messageOf(error))],
  );
  for (const fault of faults) say(`\n${fault}`);
  if (faults.length > 0) return 1;

  if (!keepOpen) {
    console.log("\nAdd --open to see it in a browser. `divisi setup` registers the App for your own repositories.");
    return 0;
  }
  const pages = {
    Dashboard: `${server.url}/`,
    Issue: issuePage(issue),
    "Pull request": issuePage(repository.pulls()[0] ?? issue),
  };
  console.log();
  for (const [name, url] of Object.entries(pages)) {
    console.log(`  ${name.padEnd(14)}${url}`);
    openInBrowser(url);
  }
  console.log(`\nThe dashboard's token is ${settings.env.DIVISI_ADMIN_TOKEN}\nPress Ctrl-C to stop and remove it all.`);
  await stopped;
  return 0;
}

function followFirstRun(store: Store): Disposable {
  let progress: Disposable | undefined;
  const watch = store.onRunChanged((run) => {
    progress ??= followProgress(store, run, say);
  });
  return {
    [Symbol.dispose](): void {
      watch[Symbol.dispose]();
      progress?.[Symbol.dispose]();
    },
  };
}
