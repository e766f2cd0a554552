import type { Invocation } from "../../adapters/invocation.ts";
import type { Worktree } from "../../worktrees/worktree.ts";

const maxReadBackBytes = 64 * 1024 * 1024;

export async function writeFiles(worktree: Worktree, { files }: Invocation): Promise<void> {
  for (const folder of ["home", "tmp"] as const) {
    for (const [path, content] of Object.entries(files?.[folder] ?? {})) await worktree.write(folder, path, content);
  }
}

export async function readBack(worktree: Worktree, invocation: Invocation): Promise<Record<string, Buffer>> {
  const files: Record<string, Buffer> = {};
  for (const path of invocation.readBack ?? []) {
    const content = await worktree.read("tmp", path, maxReadBackBytes);
    if (content !== null) files[path] = content;
  }
  return files;
}
