import { spawn } from "node:child_process";
import { UserError } from "../util/errors.ts";
import { exitOf } from "./git.ts";
import { formatOf } from "./git-folder.ts";
import type { Author, NewCommit } from "./mirror.ts";
import type { Objects } from "./objects.ts";
import { isWhole, markWhole } from "./whole-commits.ts";

export async function writeCommit(objects: Objects, commit: NewCommit): Promise<string> {
  const tree = (await objects.treeOf(commit.tree)).id;
  for (const parent of commit.parents) {
    if (!(await isWhole(objects, parent))) throw new Error(`The mirror lacks the commit ${parent}.`);
  }
  const format = formatOf(tree);
  let text = commitText({ ...commit, tree });
  if (commit.author.sshKey !== undefined) {
    const signature = (await sign(text, commit.author.sshKey)).trimEnd().replaceAll("\n", "\n ");
    text = text.replace("\n\n", () => `\n${format === "sha1" ? "gpgsig" : "gpgsig-sha256"} ${signature}\n\n`);
  }
  const id = objects.write(format, "commit", Buffer.from(text));
  markWhole(objects.folder, id);
  return id;
}

export async function readCommit(objects: Objects, id: string): Promise<Omit<NewCommit, "at" | "author">> {
  const [headers = "", ...message] = (await objects.read(id)).content.toString().split("\n\n");
  const parents = headers.match(/(?<=^parent )\w+$/gm) ?? [];
  return { tree: (await objects.treeOf(id)).id, parents: [...parents], message: message.join("\n\n") };
}

export function commitText({ tree, parents, message, at, author }: NewCommit): string {
  const seconds = Math.floor(Date.parse(at) / 1000);
  if (!(seconds >= 0)) throw new Error(`${JSON.stringify(at)} is not a time that a commit can have.`);
  const person = `${identityOf(author)} ${seconds} +0000`;
  const headers = [`tree ${tree}`, ...[...new Set(parents)].map((parent) => `parent ${parent}`)];
  const body = message.replaceAll("\0", "").replace(/\n?$/, "\n");
  return `${headers.join("\n")}\nauthor ${person}\ncommitter ${person}\n\n${body}`;
}

function identityOf({ name, email }: Author): string {
  const plain = (text: string): string => text.replace(/[<>\p{Cc}]/gu, "").trim();
  return `${plain(name) || "Divisi"} <${plain(email)}>`;
}

async function sign(text: string, key: string): Promise<string> {
  // With no terminal of its own, it cannot wait for a passphrase.
  const child = spawn("ssh-keygen", ["-Y", "sign", "-n", "git", "-f", key], {
    env: { PATH: process.env.PATH, SSH_AUTH_SOCK: process.env.SSH_AUTH_SOCK },
    detached: true,
  });
  const exit = await exitOf(child, { input: text }).catch(() => null);
  if (exit?.code === 0) return exit.stdout.toString();
  throw new UserError({
    cause: `The commit could not be signed: ${exit?.stderr.trim() ?? "ssh-keygen did not run."}`,
    remedy: "Install OpenSSH, and set `signing.sshKey` to a private key that has no passphrase.",
  });
}
