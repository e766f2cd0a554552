import { formatOf } from "./git-folder.ts";
import type { Entry, FileChange, Tree, TreeEdit } from "./mirror.ts";
import { bytesOf, isGitName, isInnerPath, nameOf } from "./names.ts";
import type { Objects } from "./objects.ts";

export const modes = { file: "100644", executable: "100755", link: "120000", submodule: "160000", folder: "40000" };

type Entries = Map<string, Entry>;

export function openTree(objects: Objects, treeish: string): Tree {
  const folders = new Map<string, Promise<Entries>>();

  async function entry(path: string): Promise<Entry | null> {
    let found: Entry | undefined = { mode: modes.folder, object: treeish };
    for (const name of path.replace(/\/$/, "").split("/")) {
      if (found?.mode !== modes.folder) return null;
      const entries: Promise<Entries> = folders.get(found.object) ?? entriesOf(objects, found.object);
      folders.set(found.object, entries);
      found = (await entries).get(name);
    }
    return found ?? null;
  }

  return {
    entry,
    has: async (path) => (await entry(path)) !== null,
    paths: async () => (await changesBetween(objects, undefined, treeish)).map(({ path }) => path),
    async read(path: string): Promise<Buffer | null> {
      const found = await entry(path);
      if (found === null || found.mode === modes.folder || found.mode === modes.submodule) return null;
      return (await objects.read(found.object)).content;
    },
  };
}

/** In order of path. A tree that is left out counts as empty. */
export async function changesBetween(objects: Objects, from?: string, to?: string): Promise<FileChange[]> {
  const changes: FileChange[] = [];

  async function compare(prefix: string, fromTree?: string, toTree?: string): Promise<void> {
    if (fromTree === toTree) return;
    const [before, after] = await Promise.all([entriesOf(objects, fromTree), entriesOf(objects, toTree)]);
    const deeper: Promise<void>[] = [];
    for (const name of new Set([...before.keys(), ...after.keys()])) {
      const [was, is] = [before.get(name), after.get(name)];
      if (subtree(was) !== subtree(is)) deeper.push(compare(`${prefix}${name}/`, subtree(was), subtree(is)));
      const [old, entry] = [leaf(was), leaf(is)];
      if (old?.object === entry?.object && old?.mode === entry?.mode) continue;
      changes.push({ path: prefix + name, status: !entry ? "deleted" : old ? "modified" : "added", entry });
    }
    await Promise.all(deeper);
  }

  await compare("", from, to);
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
}

export async function editTree(objects: Objects, treeish: string, edits: TreeEdit[]): Promise<string> {
  const { id } = await objects.treeOf(treeish);
  const sources = new Map<string, Tree>();

  function source(name: string): Tree {
    if (!sources.has(name)) sources.set(name, openTree(objects, name));
    return sources.get(name) as Tree;
  }

  async function entryFor(edit: TreeEdit): Promise<Entry | null> {
    if ("entry" in edit) return edit.entry;
    if ("from" in edit) return source(edit.from).entry(edit.path);
    const mode =
      edit.mode ?? ((await source(id).entry(edit.path))?.mode === modes.executable ? modes.executable : null);
    return { mode: mode ?? modes.file, object: objects.write(formatOf(id), "blob", Buffer.from(edit.content)) };
  }

  async function apply(tree: string | undefined, placed: [string[], Entry | null][]): Promise<Entries> {
    const entries = await entriesOf(objects, tree);
    const deeper = new Map<string, typeof placed>();
    for (const [[name = "", ...rest], entry] of placed) {
      if (rest.length > 0) (deeper.get(name) ?? deeper.set(name, []).get(name))?.push([rest, entry]);
      else if (entry) entries.set(name, entry);
      else entries.delete(name);
    }
    for (const [name, within] of deeper) {
      const folder = subtree(entries.get(name));
      const inner = await apply(folder, within);
      if (inner.size > 0) entries.set(name, { mode: modes.folder, object: write(inner) });
      else if (folder) entries.delete(name);
    }
    return entries;
  }

  function write(entries: Entries): string {
    return objects.write(formatOf(id), "tree", serialize(entries));
  }

  const placed: [string[], Entry | null][] = [];
  for (const edit of edits) {
    const [names, entry] = [edit.path.replace(/\/$/, "").split("/"), await entryFor(edit)];
    if (entry && (!isInnerPath(names.join("/")) || names.some(isGitName))) {
      throw new Error(`Git cannot store a file at ${JSON.stringify(edit.path)}.`);
    }
    placed.push([names, entry]);
  }
  return placed.length === 0 ? id : write(await apply(id, placed));
}

export function subtree(entry: Entry | undefined): string | undefined {
  return entry?.mode === modes.folder ? entry.object : undefined;
}

function leaf(entry: Entry | undefined): Entry | null {
  return entry && entry.mode !== modes.folder ? entry : null;
}

/** A tree is a list of `MODE NAME\0ID`, with each id in binary. */
export async function entriesOf(objects: Objects, treeish: string | undefined): Promise<Entries> {
  const entries: Entries = new Map();
  if (treeish === undefined) return entries;
  const { content } = await objects.treeOf(treeish);
  for (let at = 0; at < content.length; ) {
    const space = content.indexOf(0x20, at);
    const nul = content.indexOf(0, space);
    if (space < 0 || nul < 0) throw new Error(`The tree of ${treeish} is damaged.`);
    const mode = canonicalMode(content.toString("latin1", at, space));
    at = nul + 1 + treeish.length / 2;
    entries.set(nameOf(content.subarray(space + 1, nul)), { mode, object: content.toString("hex", nul + 1, at) });
  }
  return entries;
}

/** Old repositories hold modes such as 040000 and 100664, which git reads as these. */
function canonicalMode(mode: string): string {
  if (!mode.startsWith("100")) return mode.replace(/^0+/, "");
  return Number.parseInt(mode, 8) & 0o100 ? modes.executable : modes.file;
}

/** Git orders a folder as if its name ended in a slash. */
function serialize(entries: Entries): Buffer {
  const lines = [...entries].map(([name, { mode, object }]) => ({
    key: bytesOf(mode === modes.folder ? `${name}/` : name),
    parts: [bytesOf(`${mode} ${name}\0`), Buffer.from(object, "hex")],
  }));
  return Buffer.concat(lines.sort((a, b) => Buffer.compare(a.key, b.key)).flatMap(({ parts }) => parts));
}
