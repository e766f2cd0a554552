import { styleText } from "node:util";
import { forTerminal } from "../../util/text.ts";

const [home, wrapOff, wrapOn, clearLine, clearBelow] = ["\x1b[H", "\x1b[?7l", "\x1b[?7h", "\x1b[K", "\x1b[J"];

/** What redraws a terminal with `top`, and below it as much of the end of `recent` as fits. */
export function screen(top: string[], recent: string[], { rows, columns }: { rows: number; columns: number }): string {
  const room = Math.max(0, rows - top.length - 2);
  const lines = [...top, "", ...recent.slice(Math.max(0, recent.length - room))].slice(0, rows - 1).map((line) =>
    forTerminal(line)
      .replace(/[\n\t]/g, " ")
      .slice(0, columns - 1)
      .replace(/\b(succeeded|landed|passed)\b/g, (word) => styleText("green", word))
      .replace(/\b(failed|partial)\b/g, (word) => styleText("red", word)),
  );
  // Some characters take two columns, and a line that wrapped would push the top out of sight.
  return `${home}${wrapOff}${lines.map((line) => `${line}${clearLine}\n`).join("")}${wrapOn}${clearBelow}`;
}
