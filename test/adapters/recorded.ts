import { readFileSync } from "node:fs";
import { join } from "node:path";

/** What a real tool printed against a scripted model, such as `claude/success.stdout`. */
export function recorded(path: string) {
  return readFileSync(join(import.meta.dirname, "fixtures", path), "utf8");
}

/** The tool's recorded success, with another answer in it. */
export function replaying(tool: string) {
  return (answer: string) =>
    recorded(`${tool}/success.stdout`).replaceAll("Done: wrote hello.txt.", () => JSON.stringify(answer).slice(1, -1));
}

/** Every recorded success took two replies. */
export const recordedTokens = { input: 200, cachedInput: 60, output: 40 };
