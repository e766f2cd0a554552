// The base commit's own skills and subagents. The worktree's are never used, since a task may have changed them.

import { randomBytes } from "node:crypto";
import { chmodSync } from "node:fs";
import { join, posix } from "node:path";
import * as z from "zod";
import { type Customizations, type Subagent, withFrontMatter } from "../../adapters/customizations.ts";
import type { Adapter } from "../../adapters/definition.ts";
import type { Tree } from "../../git/mirror.ts";
import { modes } from "../../git/trees.ts";
import { parseToml, parseYaml } from "../../util/documents.ts";
import { inlineCode } from "../../util/text.ts";
import type { Assignment } from "./assignment.ts";
import { linkFollower } from "./links.ts";
import type { Omissions } from "./omissions.ts";

const maxFiles = 1000;
const maxBytes = 16 * 2 ** 20;

const Name = z.string().regex(/^\w[\w.-]{0,63}$/);
const Description = z.string().trim().min(1);
/** Any other key is dropped. Those include `hooks`, `allowed-tools` and `model`. */
const SkillFields = z.object({
  name: Name,
  description: Description,
  when_to_use: z.string().optional().catch(undefined),
  "disable-model-invocation": z.boolean().optional().catch(undefined),
});
const ToolList = z.union([z.string(), z.array(z.string()), z.record(z.string(), z.unknown())]).optional();
/** Any other key is dropped. Those include `hooks`, `mcpServers`, `permissionMode` and `model`. */
const SubagentFields = z.object({
  name: Name,
  description: Description,
  prompt: z.string().min(1),
  tools: ToolList,
  disallowedTools: ToolList,
  permission: ToolList,
  skills: ToolList,
});

/** Copies the skills into the attempt's temporary folder. */
export async function readCustomizations(
  { customizations: folders }: Adapter,
  { base, worktree, isReadOnly }: Assignment,
  omissions: Omissions,
): Promise<Customizations | undefined> {
  if (!folders || !base || isReadOnly) return undefined;
  // Set-up has already run here, and must not be able to leave a file among them.
  const found: Customizations = { folder: `${randomBytes(4).toString("hex")}/repository`, skills: [], subagents: [] };
  const leaveOut = (path: string, why: string): void => omissions.add(`${inlineCode(path)} is left out. ${why}`);
  const read = limitedReader(base);
  const { filesUnder } = linkFollower(base, await base.paths(), leaveOut);

  for (const folder of folders.subagents) {
    for (const [path, source] of await filesUnder(folder)) {
      if (!/\.(md|toml)$/.test(path) || /\/readme\.md$/i.test(path)) continue;
      const [content] = (await read([source])) ?? [];
      const fields = content && definitionIn(path, content.toString());
      // OpenCode keeps these in the same folder, and would not hand work to them either.
      if (fields?.disable === true || fields?.mode === "primary") continue;
      const subagent: Subagent | undefined = SubagentFields.safeParse(fields).data;
      if (!subagent) leaveOut(source, content ? notSubagent : tooLarge);
      else if (!found.subagents.some(({ name }) => name === subagent.name)) found.subagents.push(subagent);
    }
  }

  for (const folder of folders.skills) {
    const files = [...(await filesUnder(folder))];
    for (const [manifest, source] of files.filter(([path]) => path.endsWith("/SKILL.md"))) {
      const directory = posix.dirname(manifest);
      const { fields, body } = splitFrontMatter(String(await base.read(source)));
      const { data: skill } = SkillFields.safeParse({ name: posix.basename(directory), ...fields });
      if (found.skills.some(({ name }) => name === skill?.name)) continue;
      const own = files.filter(([path]) => path.startsWith(`${directory}/`));
      const contents = skill && (await read(own.map(([, from]) => from)));
      if (!skill || !contents) {
        leaveOut(source, skill ? tooLarge : notSkill);
        continue;
      }
      const target = `${found.folder}/skills/${skill.name}`;
      for (const [index, [path, from]] of own.entries()) {
        const copy = target + path.slice(directory.length);
        // A tool would take a nested SKILL.md for a skill too. It gets a folder of its own.
        if (path !== manifest && path.endsWith("/SKILL.md")) continue;
        await worktree.write("tmp", copy, path === manifest ? withFrontMatter(skill, body) : (contents[index] ?? ""));
        if ((await base.entry(from))?.mode === modes.executable) chmodSync(join(worktree.dirs.tmp, copy), 0o700);
      }
      const { name, description } = skill;
      found.skills.push({ name, description, isManual: skill["disable-model-invocation"] === true });
    }
  }
  return found.skills.length + found.subagents.length > 0 ? found : undefined;
}

const tooLarge = `Skills and subagents may have ${maxFiles} files and ${maxBytes / 2 ** 20} MiB in all.`;
const notSkill = "A skill needs a `description`, and a name of letters, digits and `_.-`.";
const notSubagent = "A subagent needs a `description`, a prompt, and a name of letters, digits and `_.-`.";

/** Reads files all together, or gives null if they would pass the limits. */
function limitedReader(tree: Tree): (paths: string[]) => Promise<Buffer[] | null> {
  let [files, bytes] = [0, 0];
  return async (paths) => {
    if (files + paths.length > maxFiles) return null;
    const contents: Buffer[] = [];
    let total = bytes;
    for (const path of paths) {
      const content = (await tree.read(path)) ?? Buffer.alloc(0);
      total += content.length;
      if (total > maxBytes) return null;
      contents.push(content);
    }
    [files, bytes] = [files + paths.length, total];
    return contents;
  };
}

function definitionIn(path: string, text: string): Record<string, unknown> {
  const { name, ext } = posix.parse(path);
  const { fields, body } = ext === ".md" ? splitFrontMatter(text) : { fields: Object(parseToml(text)), body: "" };
  return { name, ...fields, prompt: fields.developer_instructions ?? body.trim() };
}

function splitFrontMatter(text: string): { fields: Record<string, unknown>; body: string } {
  const [, head = "", body = text] = /^\uFEFF?---[ \t]*\r?\n(.*?)\r?\n---[ \t]*(?:\r?\n|$)(.*)/s.exec(text) ?? [];
  // Claude Code writes and reads descriptions that hold `: `, which YAML refuses.
  const quoted = (): string =>
    head.replace(/^(description:) +([^"'|>\s].*)$/m, (_, key, value) => `${key} ${JSON.stringify(value)}`);
  return { fields: Object(parseYaml(head) ?? parseYaml(quoted())), body };
}
