import type { Command } from "commander";

/** Declares one command, with an example in its help. An action that can fail passes its exit code to `exit`. */
export type CommandDefinition = (program: Command, exit: (code: number) => void) => void;

export function example(...lines: string[]): string {
  return `\nExample:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}
