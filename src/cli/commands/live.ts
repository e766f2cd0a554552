import { styleText } from "node:util";
import { RunFeed } from "../../local/run-feed.ts";
import type { Store } from "../../store/store.ts";
import { forTerminal } from "../../util/text.ts";
import { type CommandDefinition, example } from "../command.ts";
import { print } from "../terminal.ts";
import { createPoller, findRun, formatFeedLine, runsView, runView, withStore } from "../watch.ts";

export const define: CommandDefinition = (program) => {
  program
    .command("live")
    .description("Watch runs in the terminal; plain lines when piped")
    .argument("[run]", "watch only this run, until it ends")
    .addHelpText("after", example("divisi live"))
    .action(live);
};

/** Watches one run until it ends, or all runs until Ctrl-C: a screen in a terminal, and plain lines in a pipe. */
function live(id: string | undefined): Promise<void> {
  return withStore(async (store) => {
    if (id !== undefined) await findRun(store, id);
    const nextPoll = createPoller();
    const since = new Date().toISOString();
    const feeds = new Map<string, RunFeed>();
    const hasEnded = (): boolean => id !== undefined && Boolean(feeds.get(id)?.state?.seal);
    let recent: string[] = [];
    // Push what the terminal shows into its scrollback, so that it is not drawn over.
    if (process.stdout.isTTY) process.stdout.write("\n".repeat(process.stdout.rows));
    else if (id === undefined) print(...(await runsView(store, 10)).lines);

    do {
      for (const run of id === undefined ? await activeSince(store, since) : [id]) {
        feeds.set(run, feeds.get(run) ?? new RunFeed(store, run));
      }
      const newLines = await readNewLines(feeds, id === undefined);
      recent = [...recent, ...newLines].slice(-200);
      if (process.stdout.isTTY)
        process.stdout.write(renderScreen(await summary(store, id, feeds), recent, process.stdout));
      else for (const line of newLines) print(line);
    } while (!hasEnded() && (await nextPoll()));
  });
}

async function activeSince(store: Store, since: string): Promise<string[]> {
  const runs = await store.runs.list({ limit: 50 });
  return runs.filter(({ sealedAt }) => !sealedAt || sealedAt > since).map(({ id }) => id);
}

async function readNewLines(feeds: Map<string, RunFeed>, withRunIds: boolean): Promise<string[]> {
  const newLines: string[] = [];
  for (const [run, feed] of [...feeds].filter(([, { state }]) => !state?.seal)) {
    // The end of the id is enough to tell runs apart, and saves space on screen.
    const label = withRunIds ? `${process.stdout.isTTY ? run.slice(-6) : run} ` : "";
    for (const line of await feed.newEvents()) newLines.push(label + formatFeedLine(line));
    if (!withRunIds)
      for await (const line of feed.newOutput(Boolean(feed.state?.seal))) newLines.push(formatFeedLine(line));
  }
  return newLines;
}

async function summary(store: Store, id: string | undefined, feeds: Map<string, RunFeed>): Promise<string[]> {
  if (id !== undefined) return (await runView(store, id)).lines;
  const [active] = [...feeds].find(([, { state }]) => !state?.seal) ?? [];
  return [
    ...(await runsView(store, 8)).lines,
    ...(active ? ["", ...(await runView(store, active)).lines.slice(1)] : []),
  ];
}

const [cursorHome, wrapOff, wrapOn, clearLine, clearBelow] = ["\x1b[H", "\x1b[?7l", "\x1b[?7h", "\x1b[K", "\x1b[J"];

/** The text that redraws a terminal with `top`, and below it as much of the end of `recent` as fits. */
export function renderScreen(
  top: string[],
  recent: string[],
  { rows, columns }: { rows: number; columns: number },
): string {
  const room = Math.max(0, rows - top.length - 2);
  const lines = [...top, "", ...recent.slice(Math.max(0, recent.length - room))].slice(0, rows - 1).map((line) =>
    forTerminal(line)
      .replace(/[\n\t]/g, " ")
      .slice(0, columns - 1)
      .replace(/\b(succeeded|landed|passed)\b/g, (word) => styleText("green", word))
      .replace(/\b(failed|partial)\b/g, (word) => styleText("red", word)),
  );
  // Some characters take two columns, and a line that wrapped would push the top out of sight.
  return `${cursorHome}${wrapOff}${lines.map((line) => `${line}${clearLine}\n`).join("")}${wrapOn}${clearBelow}`;
}
