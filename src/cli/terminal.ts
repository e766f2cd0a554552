import { forTerminal } from "../util/text.ts";

/** A command's result. Control characters are removed, since it may hold untrusted text. */
export function print(...lines: string[]): void {
  process.stdout.write(`${forTerminal(lines.join("\n"))}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Progress and errors go to stderr, so that stdout holds only the result. */
export function say(text: string): void {
  process.stderr.write(`${forTerminal(text)}\n`);
}

/** Rows as lines, with their cells aligned. */
export function columns(rows: string[][]): string[] {
  const columnWidth = (column: number): number => Math.max(...rows.map((cells) => cells[column]?.length ?? 0));
  const widths = (rows[0] ?? []).map((_, column) => columnWidth(column));
  return rows.map((cells) =>
    cells
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
