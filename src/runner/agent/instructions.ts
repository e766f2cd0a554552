import { join, relative } from "node:path";
import type { Agent } from "../../adapters/agent.ts";
import { realPathOrNull } from "../../util/host-files.ts";
import { fenced, listed } from "../../util/text.ts";
import type { Worktree } from "../../worktrees/worktree.ts";
import type { Assignment } from "./assignment.ts";

const names = ["AGENTS.md", "CLAUDE.md"];
const maxFileBytes = 4 * 1024 * 1024;
const maxQuotedBytes = 96 * 1024;

/** The prompt, after those of the repository's instruction files that the tool would not read by itself. */
export async function withInstructions(agent: Agent, { worktree, prompt }: Assignment): Promise<string> {
  const texts = new Map(await Promise.all(names.map(async (name) => [name, await textIn(worktree, name)] as const)));
  const firstText = (choice: string | string[]): string | undefined =>
    [choice].flat().flatMap((name) => texts.get(name) ?? [])[0];
  const known = new Set(agent.adapter.instructionFiles?.map(firstText));
  const unread: { name: string; text: string }[] = [];
  for (const [name, text] of texts) {
    if (text && !known.has(text)) unread.push({ name, text });
    known.add(text);
  }
  if (unread.length === 0) return prompt;

  const quoted = unread
    .map(({ name, text }) => `The repository's own instructions, from ${name}:\n\n${fenced(text, "markdown")}\n\n`)
    .join("");
  const pointer = `Read the repository's own instructions first: ${listed(unread.map(({ name }) => name))}.\n\n`;
  const room = Math.min(maxQuotedBytes, (agent.maxPromptBytes ?? Infinity) - Buffer.byteLength(prompt));
  return ([quoted, pointer].find((text) => Buffer.byteLength(text) <= room) ?? "") + prompt;
}

/** These files are often links to a shared one. A link that leads out of the worktree is not followed. */
async function textIn(worktree: Worktree, name: string): Promise<string | undefined> {
  const [root, file] = [".", name].map((path) => realPathOrNull(join(worktree.dirs.worktree, path)));
  if (!root || !file) return undefined;
  return (await worktree.read("worktree", relative(root, file), maxFileBytes))?.toString().trim();
}
