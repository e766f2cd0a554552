import { lookup } from "node:dns/promises";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { commonFolderOf } from "../git/git-folder.ts";
import type { Remote } from "../git/mirror.ts";
import { isInnerPath } from "../git/names.ts";
import { isLocal } from "../git/remotes.ts";
import { mayConnect } from "../sandbox/network/judge.ts";
import { bare, targetOf } from "../sandbox/network/rules.ts";
import { isWebAddress } from "../util/text.ts";

export interface Submodule {
  name: string;
  path: string;
  url: string;
}

/**
 * Where a submodule may be fetched from. The repository chooses the address and the runner's own network is used, so
 * it is the repository's host or a public one. It throws the reason for any other.
 */
export async function submoduleRemote(parent: Remote, submodule: Submodule): Promise<Remote> {
  if (isLocal(parent)) {
    const copy = localCopy(parent.url, submodule);
    if (copy !== undefined) return { url: copy };
    throw new Error("it is not checked out in the repository. Run `git submodule update --init --recursive` there.");
  }
  const home = new URL(parent.url);
  const url = addressOf(submodule.url, home);
  url.username = url.password = url.search = url.hash = "";
  if (url.origin === home.origin) return { ...parent, url: url.href };
  if (url.protocol !== "https:") throw new Error("another host is reached only over HTTPS.");

  const addresses = await lookup(bare(url.hostname), { all: true });
  const first = addresses.find(({ family }) => family === 4) ?? addresses[0];
  if (!first || !mayConnect({ anyPublic: true, hosts: [] }, targetOf(url), first.address)) {
    throw new Error(`${url.hostname} is not a public host.`);
  }
  return { url: url.href, address: first.family === 4 ? first.address : `[${first.address}]` };
}

function localCopy(repository: string, { name, path }: Submodule): string | undefined {
  if (existsSync(join(repository, path, ".git"))) return join(repository, path);
  const stored = join(commonFolderOf(repository), "modules", name);
  return isInnerPath(name) && existsSync(join(stored, "objects")) ? stored : undefined;
}

/** A runner has no SSH key, so an SSH address stands for the same path over the web. */
function addressOf(text: string, home: URL): URL {
  if (/^\.\.?\//.test(text)) return new URL(text, `${home.href.replace(/\/+$/, "")}/`);
  if (isWebAddress(text)) return new URL(text);
  const [, host, path] =
    /^(?:ssh|git):\/\/(?:[^@/]+@)?([\w.-]+)(?::\d+)?\/(.+)$/.exec(text) ??
    /^(?:[^@/:]+@)?(\w[\w.-]*):(?!:|\/\/)\/?(.+)$/.exec(text) ??
    [];
  if (host === undefined || host === "file") throw new Error("its address is not that of a web or SSH host.");
  return new URL(`${host.toLowerCase() === home.hostname ? home.origin : `https://${host}`}/${path}`);
}
