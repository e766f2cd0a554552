// The repository's own instructions for agents and contributors.

import { join, posix, relative } from "node:path";
import type { Agent } from "../../adapters/agent.ts";
import type { Tree } from "../../git/mirror.ts";
import { realPathOrNull } from "../../util/host-files.ts";
import { isInFolder, pathMatcher } from "../../util/path-matcher.ts";
import { fenced, listed, paragraphs } from "../../util/text.ts";
import type { Worktree } from "../../worktrees/worktree.ts";
import { asData } from "../prompts/sections.ts";
import type { Assignment, Guide } from "./assignment.ts";
import { linkFollower } from "./links.ts";

const names = ["AGENTS.md", "CLAUDE.md"];
const maxFileBytes = 4 * 1024 * 1024;
const maxQuotedBytes = 96 * 1024;

/** The prompt, after the instructions that the tool would not read by itself. What does not fit is only named. */
export async function withInstructions(agent: Agent, { worktree, prompt, guides = [] }: Assignment): Promise<string> {
  let room = Math.min(maxQuotedBytes, (agent.maxPromptBytes ?? Infinity) - Buffer.byteLength(prompt));
  let preface = "";
  for (const choices of [await rootPrefaces(agent, worktree), guidePrefaces(guides)]) {
    const chosen = choices.find((text) => Buffer.byteLength(text) <= room) ?? "";
    preface += chosen;
    room -= Buffer.byteLength(chosen);
  }
  return preface + prompt;
}

/** The ways to give the root's instruction files, the fullest first. */
async function rootPrefaces(agent: Agent, worktree: Worktree): Promise<string[]> {
  const texts = new Map(await Promise.all(names.map(async (name) => [name, await textIn(worktree, name)] as const)));
  const firstText = (choice: string | string[]): string | undefined =>
    [choice].flat().flatMap((name) => texts.get(name) ?? [])[0];
  const known = new Set(agent.adapter.instructionFiles?.map(firstText));
  const unread: { name: string; text: string }[] = [];
  for (const [name, text] of texts) {
    if (text && !known.has(text)) unread.push({ name, text });
    known.add(text);
  }
  if (unread.length === 0) return [];

  const quoted = unread
    .map(({ name, text }) => `The repository's own instructions, from ${name}:\n\n${fenced(text, "markdown")}\n\n`)
    .join("");
  const pointer = `Read the repository's own instructions first: ${listed(unread.map(({ name }) => name))}.\n\n`;
  return [quoted, pointer];
}

function guidePrefaces(guides: Guide[]): string[] {
  if (guides.length === 0) return [];
  return [guides, guides.map(({ path }) => ({ path, text: null }))].map((given) => {
    const unquoted = given.filter(({ text }) => text === null).map(({ path }) => path);
    const preface = paragraphs(
      "Follow the repository's guides in how you write code and tests. An instruction file covers only its own folder. Skip what they say of branches, commits and pull requests.",
      ...given.map(({ path, text }) => text && asData(path, text)),
      unquoted.length > 0 && asData("guides to read in the checkout", listed(unquoted, 50)),
    );
    return `${preface}\n\n`;
  });
}

const maxGuideBytes = 32 * 1024;
const maxGuides = 12;
const contributingGuide = /^(?:\.github\/|docs\/)?contributing(?:\.(?:md|rst|txt|adoc))?$/i;
const thirdPartyFolders = ["node_modules", "vendor", "third_party"];

/** The contributing guide, and the instruction files in folders above or inside `files`, the outermost first. */
export async function readGuides(base: Tree, files: string[]): Promise<Guide[]> {
  const paths = await base.paths();
  const owns = pathMatcher(files);
  const nested = paths
    .filter((path) => names.some((name) => path.endsWith(`/${name}`)))
    .filter((path) => !path.split("/").some((folder) => thirdPartyFolders.includes(folder)))
    .filter((path) => owns(path) || files.some((file) => isInFolder(file, posix.dirname(path))))
    .sort((a, b) => a.split("/").length - b.split("/").length);

  const { realPath } = linkFollower(base, paths);
  async function read(path: string): Promise<string> {
    const file = await realPath(path);
    return file === null ? "" : ((await base.read(file))?.toString().trim() ?? "");
  }

  const guides: Guide[] = [];
  let room = maxGuideBytes;
  for (const [index, path] of [...nested, ...paths.filter((each) => contributingGuide.test(each))].entries()) {
    const text = index < maxGuides ? await read(path) : null;
    if (text === "" || (text && guides.some((known) => isSameGuide(known, { path, text })))) continue;
    const fits = text !== null && Buffer.byteLength(text) <= room;
    if (fits) room -= Buffer.byteLength(text);
    guides.push({ path, text: fits ? text : null });
  }
  return guides;
}

function isSameGuide(one: Guide, other: Guide): boolean {
  return one.text === other.text && posix.dirname(one.path) === posix.dirname(other.path);
}

/** These files are often links to a shared one. A link that leads out of the worktree is not followed. */
async function textIn(worktree: Worktree, name: string): Promise<string | undefined> {
  const [root, file] = [".", name].map((path) => realPathOrNull(join(worktree.dirs.worktree, path)));
  if (!root || !file) return undefined;
  return (await worktree.read("worktree", relative(root, file), maxFileBytes))?.toString().trim();
}
