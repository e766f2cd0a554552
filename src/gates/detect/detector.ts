import type { Tree } from "../../git/mirror.ts";
import type { Report, Setup } from "../../orchestrator/core/model/gate.ts";

export interface Detector {
  name: string;
  /** The name of a file that marks a project's folder. Failing that, any path that it matches marks the root. */
  manifest: RegExp;
  /** The name of a file that makes a folder a project of its own, even within another. */
  standsAlone?: RegExp;
  rootOnly?: boolean;
  /** `earlier` holds what other detectors found in this folder. */
  detect(project: Project, earlier: DetectedGate[]): Promise<Detected>;
}

/** A folder of a tree. Its paths and commands are relative to that folder. */
export interface Project {
  paths: string[];
  has(...names: string[]): boolean;
  /** Empty when there is no such file. */
  text(path: string): Promise<string>;
}

export interface Detected {
  /** Given even while there is nothing to download, since a run without a set-up cannot gain one. */
  install?: Omit<Setup, "detected">;
  gates: DetectedGate[];
}

export interface DetectedGate {
  role: "test" | "lint" | "types" | "pre-commit";
  run: string;
  report?: Report & { command: string };
}

/** `folder` is empty or ends in a slash. */
export function projectAt(tree: Pick<Tree, "read">, all: string[], folder: string): Project {
  const paths = all.filter((path) => path.startsWith(folder)).map((path) => path.slice(folder.length));
  const known = new Set(paths);
  return {
    paths,
    has: (...names: string[]): boolean => names.some((name) => known.has(name)),
    text: async (path: string): Promise<string> =>
      known.has(path) ? ((await tree.read(folder + path))?.toString() ?? "") : "",
  };
}
