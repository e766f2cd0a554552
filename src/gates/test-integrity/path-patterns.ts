import { pathMatcher } from "../../util/path-matcher.ts";

/** Other tools read an entry as a folder, a glob or a regular expression, at any depth, so any of these counts. */
export function pathsMatching(entries: string[], paths: string[]): string[] {
  const patterns = entries.map(
    (entry) => entry.replace(/^(?:<rootDir>|\.)(?:\/|$)/, "").replace(/^\/|\/$/g, "") || "**",
  );
  const matches = pathMatcher(patterns.flatMap((pattern) => [pattern, `**/${pattern}`]));
  const regexes = patterns.filter((pattern) => /[\\^$|]|\.[*+]/.test(pattern)).flatMap(tryRegex);
  return paths.filter((path) => matches(path) || regexes.some((regex) => regex.test(path)));
}

function tryRegex(source: string): RegExp[] {
  try {
    return [new RegExp(source)];
  } catch {
    return [];
  }
}

/** The paths that the words of a command stand for. As in a shell, a hidden one must be named with its dot. */
export function pathsNamed(words: string[], paths: string[]): string[] {
  const isHidden = (path: string): boolean => /(?:^|\/)\.[^./]/.test(path);
  const [matches, matchesHidden] = [pathMatcher(words), pathMatcher(words.filter(isHidden))];
  return paths.filter((path) => (isHidden(path) ? matchesHidden(path) : matches(path)));
}
