import type { Problem } from "../../util/errors.ts";
import { InvalidFile } from "./errors.ts";

/** What a settings file or a plan may hold. */
export const fileLimits = {
  bytes: 1024 * 1024,
  depth: 32,
  aliases: 1000,
  /** Counted with every alias written out. */
  values: 100_000,
  characters: 4 * 1024 * 1024,
  tasks: 500,
  criteria: 50,
  idLength: 64,
  titleLength: 200,
} as const;

export const tooDeep: Problem = {
  cause: `It is nested deeper than the limit of ${fileLimits.depth} levels.`,
  remedy: "Flatten it.",
};

export const tooLarge: Problem = {
  cause: `With any aliases written out, it passes the limit of ${fileLimits.values} values or ${fileLimits.characters} characters.`,
  remedy: "Shorten it.",
};

export function checkFileSize(file: string, bytes: number): void {
  if (bytes <= fileLimits.bytes) return;
  const cause = `It is larger than the limit of ${fileLimits.bytes} bytes.`;
  throw new InvalidFile(file, [{ cause, remedy: "Shorten it." }]);
}
