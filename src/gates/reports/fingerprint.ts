import { stripVTControlCharacters } from "node:util";
import { sha256 } from "../../util/digest.ts";

/** Output that differs between two runs of the same failure. */
const volatilePatterns = [
  /\d{4}-\d\d-\d\d[T ][\d:._]+Z?|\b\d\d?:\d\d:\d\d\b/g,
  /\b\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|seconds?)\b/g,
  /\b(?:duration_ms|time|pid|seed)\W{1,3}[\d.]+/gi,
  /\(node:\d+\)|(?<=thread '[^'\n]{1,200}' )\(\d+\)/g,
  /\b0x[0-9a-f]{6,}\b/gi,
  /(?<![\w.])\/(?:[^\s/:'"()]+\/)+/g,
];

/** Equal for two outputs that differ only in timings, paths and the order of their lines. */
export function fingerprint(output: string): string | null {
  const stable = volatilePatterns.reduce(
    (text, pattern) => text.replace(pattern, ""),
    stripVTControlCharacters(output),
  );
  const lines = stable.split("\n").map((line) => line.trim());
  return output.trim() === "" ? null : sha256(lines.filter(Boolean).sort().join("\n"));
}
