const maxDepth = 6;

/**
 * A glob of the root and every module's folder, to put before the path of a report. It leaves out the build's `output`
 * and test sources: a report there is of a sample project, which may be meant to fail.
 */
export function moduleFolders(output: string): string {
  const folder = `(?!${output}/|src/it/|src/test/)*/`;
  return `{${Array.from({ length: maxDepth + 1 }, (_, depth) => folder.repeat(depth)).join(",")}}`;
}
