import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const root = realpathSync(mkdtempSync(join(tmpdir(), "divisi-bench-")));
const stops: (() => Promise<unknown>)[] = [];

export type Files = Record<string, string>;

/** A new folder. It stays until the end, since deleting it would slow whatever is measured next. */
export function scratch(files: Files = {}): string {
  const folder = mkdtempSync(join(root, "s"));
  writeFiles(folder, files);
  return folder;
}

export function writeFiles(folder: string, files: Files): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content, { mode: content.startsWith("#!") ? 0o755 : 0o644 });
  }
}

export function atEnd(stop: () => Promise<unknown>): void {
  stops.push(stop);
}

export async function cleanUp(): Promise<void> {
  for (const stop of stops.splice(0).reverse()) await stop();
  // An overlay leaves a folder that even its owner may not enter.
  execFileSync("sh", ["-c", 'chmod -R u+rwX "$0" 2>/dev/null; rm -rf "$0"', root]);
}
