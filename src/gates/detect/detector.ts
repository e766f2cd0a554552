import type { Tree } from "../../git/mirror.ts";
import type { GateReport, Setup } from "../../orchestrator/core/model/gate.ts";

/** Finds the install command and gates of one ecosystem. List a new one in `ecosystems/index.ts`. */
export interface Detector {
  name: string;
  /** The name of a file that marks a project's folder. If no folder has one, any matching path marks the root. */
  manifest: RegExp;
  /** The name of a file that makes a folder a separate project, even inside another. */
  standalone?: RegExp;
  rootOnly?: boolean;
  /** `earlier` holds what other detectors found in this folder. */
  detect(project: Project, earlier: DetectedGate[]): Promise<Detected>;
  /** How to get results for each test from a shell script that runs in `project`, if it runs this ecosystem's tests. */
  report?(script: string, project: Project): Promise<DetectedGate["report"]>;
}

/** A folder of a tree. Its paths and commands are relative to that folder. */
export interface Project {
  paths: string[];
  has(...names: string[]): boolean;
  /** Empty when there is no such file. */
  text(path: string): Promise<string>;
}

export interface Detected {
  /** Give it even if there is nothing to download yet: a run that starts with no set-up cannot add one. */
  install?: Omit<Setup, "detected">;
  gates: DetectedGate[];
}

export interface DetectedGate {
  role: "test" | "lint" | "types" | "pre-commit";
  run: string;
  report?: GateReport & { command: string };
  /** The roles of this project's earlier gates, whose output it uses. */
  needs?: DetectedGate["role"][];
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
