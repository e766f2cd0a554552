import picomatch from "picomatch";

/** Tools read an entry as a folder, a glob or a regular expression, so any of the three counts. */
export function pathsMatching(entries: string[], paths: string[]): string[] {
  const patterns = entries.flatMap((written) => {
    const entry = written.replace(/^(?:<rootDir>|\.)(?:\/|$)/, "").replace(/^\/|\/$/g, "") || "**";
    const globs = [entry, `${entry}/**`, `**/${entry}`, `**/${entry}/**`].map((glob) =>
      picomatch.makeRe(glob, { dot: true }),
    );
    return /[\\^$|]|\.[*+]/.test(entry) ? [...globs, ...expressionOf(entry)] : globs;
  });
  return paths.filter((path) => patterns.some((pattern) => pattern.test(path)));
}

function expressionOf(source: string): RegExp[] {
  try {
    return [new RegExp(source)];
  } catch {
    return [];
  }
}
