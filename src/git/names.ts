import { isUtf8 } from "node:buffer";

// A file name may hold any bytes. One that is not part of a UTF-8 character is held as a private-use
// character, which survives JSON and SQL.
const firstEscape = 0xf700;
const escaped = /[\uf780-\uf7ff]/;

/** A file name's bytes as a string that `encodeName` turns back exactly. */
export function decodeName(bytes: Buffer): string {
  const text = bytes.toString();
  if (!/[\ufffd\uf780-\uf7ff]/.test(text)) return text;
  let name = "";
  for (let at = 0; at < bytes.length; ) {
    const length = [1, 2, 3, 4].find((count) => isUtf8(bytes.subarray(at, at + count))) ?? 0;
    const character = bytes.toString("utf8", at, at + length);
    const isPlain = length > 0 && !escaped.test(character);
    name += isPlain ? character : String.fromCharCode(firstEscape + bytes.readUInt8(at));
    at += isPlain ? length : 1;
  }
  return name;
}

export function encodeName(name: string): Buffer {
  if (!escaped.test(name)) return Buffer.from(name);
  return Buffer.concat(
    [...name].map((part) => (escaped.test(part) ? Buffer.of(part.charCodeAt(0) - firstEscape) : Buffer.from(part))),
  );
}

/** Only such a name can go on a command line. */
export function isUtf8Name(name: string): boolean {
  return !escaped.test(name);
}

/** A path of a checkout in the form that `node:fs` needs. */
export function onDisk(root: string, path: string): string | Buffer {
  if (path === "") return root;
  return escaped.test(path) ? Buffer.concat([Buffer.from(`${root}/`), encodeName(path)]) : `${root}/${path}`;
}

/** Input for git's `-z`. */
export function joinNames(names: string[]): Buffer {
  return encodeName(names.map((name) => `${name}\0`).join(""));
}

/** Output of git's `-z`. */
export function splitNames(output: Buffer): string[] {
  return decodeName(output).split("\0").slice(0, -1);
}

/** `.git`, in any spelling that some file system takes for it. Git stores no such name. */
export function isGitName(name: string): boolean {
  return /(^|\\)(\.git|git~1)[. ]*($|[:\\])/i.test(withoutInvisibles(name));
}

/** HFS+ ignores these characters when it compares names. */
export function withoutInvisibles(name: string): string {
  return name.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, "");
}

/** Whether git takes it as the name of a branch or a tag, by the rules of `git check-ref-format`. */
export function isRefName(name: string): boolean {
  return !/[^!-~\x80-\uffff]|[~^:?*[\\]|\.\.|@\{|(^|\/)(\.|\/|$)|\.lock(\/|$)|\.$/.test(name);
}

/** Whether it is a relative path that stays within its directory. */
export function isInnerPath(path: string): boolean {
  return !path.includes("\0") && path.split("/").every((name) => name !== "" && name !== "." && name !== "..");
}

/** Outermost first: `a` and `a/b` for `a/b/c`. */
export function parentDirectories(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
