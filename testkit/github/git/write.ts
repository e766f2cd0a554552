import { randomUUID } from "node:crypto";
import { noreplyEmail } from "../accounts.ts";
import type { Account } from "../model.ts";
import type { BareRepository, Identity } from "./bare-repository.ts";

/** By path. Null deletes a file. */
export type Files = Record<string, string | Buffer | null>;

/** Makes a commit that no branch holds yet. */
export async function commitFiles(
  git: BareRepository,
  { parent, files, message, author }: { parent: string | undefined; files: Files; message: string; author: Account },
): Promise<string> {
  const ref = `refs/scratch/${randomUUID()}`;
  const stream = [
    `commit ${ref}\nmark :1\ncommitter ${author.login} <${noreplyEmail(author)}> now\n`,
    ...data(`${message}\n`),
    parent ? `from ${parent}\n` : "",
    ...Object.entries(files).flatMap(([path, file]) => {
      const quoted = JSON.stringify(path);
      return file === null ? [`D ${quoted}\n`] : [`M 100644 inline ${quoted}\n`, ...data(file)];
    }),
    `\nget-mark :1\nreset ${ref}\n`,
  ];
  const input = Buffer.concat(stream.map((part) => Buffer.from(part)));
  return git.run(["fast-import", "--quiet", "--date-format=now"], { input });
}

type Signer = Omit<Identity, "date"> & { date?: string };

export function commitTree(
  git: BareRepository,
  commit: { tree: string; parents: string[]; message: string; author: Signer; committer: Signer },
): Promise<string> {
  const variables = (role: string, { name, email, date }: Signer): Record<string, string> => ({
    [`GIT_${role}_NAME`]: name,
    [`GIT_${role}_EMAIL`]: email,
    ...(date && { [`GIT_${role}_DATE`]: date }),
  });
  return git.run(["commit-tree", commit.tree, ...commit.parents.flatMap((parent) => ["-p", parent])], {
    input: commit.message,
    env: { ...variables("AUTHOR", commit.author), ...variables("COMMITTER", commit.committer) },
  });
}

export const webFlow: Signer = { name: "GitHub", email: "noreply@github.com" };

export function accountSigner(account: Account): Signer {
  return { name: account.login, email: noreplyEmail(account) };
}

function data(content: string | Buffer): (string | Buffer)[] {
  return [`data ${Buffer.byteLength(content)}\n`, content, "\n"];
}
