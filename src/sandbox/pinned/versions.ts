// Versions as people and tools write them, in semver's terms.
import semver from "semver";
import { isPlainWord } from "./tools.ts";

/** `name` is what its version manager calls it, such as `nightly-2025-06-01-x86_64-unknown-linux-gnu`. */
export interface Versioned {
  version: string;
  name?: string;
}

export function satisfies(tool: string, written: string, { version, name }: Versioned): boolean {
  const range = toRange(tool, written);
  if (range !== null) return !isVariant(tool, name) && semver.satisfies(comparable(version), range);
  if (tool === "rust" && /^(?:nightly|beta)$/.test(written)) return version.includes(`-${written}`);
  const wanted = written.replace(/^pypy-/, "pypy");
  return version === wanted || `${name ?? ""}-`.startsWith(`${wanted}-`);
}

/** A name such as `nightly` tells no number, so it may. */
export function canMeetBoth(tool: string, one: string, other: string): boolean {
  return semver.intersects(toRange(tool, one) ?? "*", toRange(tool, other) ?? "*");
}

/** PyPy, a free-threaded build or a virtual environment answers with a version, but is not what that version means. */
function isVariant(tool: string, name: string | undefined): boolean {
  return tool === "python" && name !== undefined && !/^(?:cpython-)?[\d.]+(?:(?:a|b|rc)\d+)?(?:-|$)/.test(name);
}

export function newestFirst(a: Versioned, b: Versioned): number {
  return semver.rcompare(comparable(a.version), comparable(b.version));
}

function comparable(version: string): string {
  return semver.valid(version) ?? semver.coerce(version, { loose: true })?.version ?? "0.0.0";
}

/** Only a download site knows what these stand for today, so the newest that is installed will do. */
export function meansNewest(written: string): boolean {
  return /^(?:latest|current|node|lts|lts\/(?:\*|latest))$/i.test(written);
}

/** From Node 4, each even major has the next of these names. */
const nodeLines = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton lithium".split(" ");
const nodeMajor = (line: number): number => 4 + 2 * line;
const anyNodeLts = [...nodeLines.keys()]
  .map(nodeMajor)
  .join(" || ")
  .concat(` || >=${nodeMajor(nodeLines.length) - 1}`);

/** Null for a name that is no number, such as `nightly` or `pypy3.10`. */
function toRange(tool: string, written: string): string | null {
  const text = written.toLowerCase().replace(/^prefix:/, "");
  if (tool === "node") {
    const line = nodeLines.indexOf(text.replace(/^lts[/-]/, ""));
    if (line >= 0) return String(nodeMajor(line));
    if (/^lts(?:\/(?:\*|latest|-\d))?$/.test(text)) return anyNodeLts;
  }
  if (/^(?:latest|current|node|lts|(?:old)?stable|system|default)$/.test(text)) return "*";
  const number = tool === "java" ? javaNumber(text) : text.replace(/^(?:go|ruby-?|c?python[-@]?)(?=\d)/, "");
  // Ruby's patch level, Python's development builds and Rust's platform.
  return semver.validRange(number.replace(/-(?:p\d+|dev|(?:x86_64|aarch64)-[\w-]+)$/, ""));
}

/** Drops the vendor and the build. `1.8.0_392` is 8.0.392, and a vendor's own numbering tells only the major. */
function javaNumber(text: string): string {
  const [, major, minor, patch] =
    /^(?:[a-z][a-z\d]*-)*(?:1\.(?=[5-9]))?(\d+)(?:\.(\d+)(?:[._](\d+))?)?/.exec(text) ?? [];
  if (major === undefined) return text;
  return minor === "0" && patch !== undefined ? `${major}.0.${Number(patch)}` : major;
}

/** The versions in what a tool prints. Only .NET lists several. */
export function parseVersions(tool: string, output: string): string[] {
  const exact = semver.valid(output.trim());
  if (exact) return [exact];
  if (tool === "dotnet") return output.match(/^\d+\.\S+/gm)?.reverse() ?? [];
  if (tool === "java") {
    const [, old, rest] = /(?:^|version "?|^\w+ )(1\.(?=[5-9]))?(\d[\d._]*)/m.exec(output) ?? [];
    return rest === undefined ? [] : [old ? rest.replace("_", ".") : rest];
  }
  return (
    /\d+\.\d+(?:\.\d+)?(?:(?:a|b|rc|beta)\d+|-(?:nightly|alpha|beta|rc)(?:\.\d+)?)?/.exec(output)?.slice(0, 1) ?? []
  );
}

/** What to ask an installer for: a version, the start of one, or a name. Null if the pin is none of these. */
export function toInstall(tool: string, written: string): string | null {
  const range = toRange(tool, written);
  if (range === null) return isPlainWord(written) ? written : null;
  if (range === "*") return tool === "rust" ? "stable" : "latest";
  if (meansNewest(written) || written.startsWith("lts/-")) return "lts";
  const lowest = semver.minVersion(range);
  if (!lowest) return null;
  const starts = [`${lowest.major}`, `${lowest.major}.${lowest.minor}`];
  return starts.find((start) => semver.subset(start, range)) ?? lowest.version;
}
