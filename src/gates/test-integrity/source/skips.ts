import type { Node } from "@vscode/tree-sitter-wasm";

/** From the least to the most. `elsewhere`: only on a system that gates do not usually run on. */
export const skipLevels = ["no", "elsewhere", "maybe", "always"] as const;
export type SkipLevel = (typeof skipLevels)[number];

const otherSystems = [
  /(?<![!=])===? *["'](?:win32|windows|nt|darwin)["']/i,
  /\bgete?uid\(\) *===? *0/,
  /^#!?\[cfg\(not\((?:windows|miri|target_pointer_width *= *"(?:16|32)")\)\)|^#\[cfg_attr\((?:windows|miri),/,
  /^\/\/(?:go:build| \+build) (?:go1\.\d\d?|!windows)$/,
  /@DisabledOnOs\((?:OS\.)?(?:WINDOWS|MAC)\)/,
];

/** For a mark that has a condition. */
export function conditionalLevel(mark: Node): SkipLevel {
  // A mark's node may hold the whole test, and only what comes before the test's body is its condition.
  const text = (enclosingBranch(mark)?.childForFieldName("condition") ?? mark).text;
  const [condition = ""] = text.split(/\b(?:def|class|void|function)\b|=>/, 1);
  const isPlain = !/\|\||\bor\b|\bnot |!\(/.test(condition);
  return isPlain && otherSystems.some((pattern) => pattern.test(condition)) ? "elsewhere" : "maybe";
}

export function highestLevel(levels: SkipLevel[]): SkipLevel {
  return skipLevels.findLast((level) => levels.includes(level)) ?? "no";
}

export function enclosingBranch({ parent }: Node): Node | null {
  return parent && (isBranch(parent) ? parent : enclosingBranch(parent));
}

export function isBranch({ type }: Node): boolean {
  return /^(?:if|unless|except|catch|rescue)|switch_(?:statement|expression)/.test(type);
}
