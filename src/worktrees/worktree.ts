import type { Mirror, Remote } from "../git/mirror.ts";
import type { Setup } from "../orchestrator/core/model/gate.ts";
import type { Notice } from "../orchestrator/core/model/values.ts";
import type { Exit, SandboxDirs } from "../sandbox/process/launch.ts";

export interface Worktrees {
  /** A clean checkout with private git metadata, an empty home and an empty temporary folder. */
  open(source: WorktreeSource): Promise<Worktree>;
  /** Removes all that this process made. */
  close(): Promise<void>;
}

export interface WorktreeSource {
  repository: string;
  mirror: Mirror;
  commit: string;
  /** Where the run began. Its submodules keep its addresses, so that no agent can choose one for the runner. */
  start?: string;
  /** For submodules and LFS content. */
  remote: () => Promise<Remote>;
  lfs: "fetch" | "pointers";
}

/** Disposing of it returns at once; its files go off the run's path. */
export interface Worktree extends AsyncDisposable {
  readonly place: SandboxDirs;
  /** Submodules and LFS content that could not be had, and why. */
  readonly notices: Notice[];
  /** Runs set-up through the launcher, or puts a reusable install in place. */
  setUp(setup: Setup, options: { signal: AbortSignal; onOutput?: (text: string) => void }): Promise<SetupExit>;
  /**
   * The tree of the files as they are, less ignored ones and those that set-up made. What `strays` matches stays as in
   * the last snapshot. It throws `UnstorableChange` for a file that cannot be committed, which is the work's fault.
   */
  snapshot(strays?: string[]): Promise<string>;
  /** Lets later snapshots take those of set-up's files that match, and have been written again since. */
  adopt(matches: (path: string) => boolean): void;
  /** Gives a function that tells what has been edited inside submodules since, which no snapshot holds. */
  watchSubmodules(): Promise<() => Promise<Notice[]>>;
  /** Makes the files those of this tree. Ignored files and set-up's output stay. */
  restore(tree: string): Promise<void>;
  /**
   * Puts back the files of the last snapshot, and gives the tree that they had been edited into. New files stay, and
   * are not stored. It throws `UnstorableChange` for an edit that cannot be committed, after undoing it.
   */
  undoEdits(): Promise<string>;
  /** Files that a process left in one of its folders, as relative paths. No link is followed out of that folder. */
  find(folder: "worktree" | "home" | "tmp", glob: string): Promise<string[]>;
  /** Null when it is missing, too large, or not a plain file within that folder. */
  read(folder: "worktree" | "home" | "tmp", path: string, maxBytes: number): Promise<Buffer | null>;
  /** Makes the folders above it, and follows no link that a process planted. */
  write(folder: "home" | "tmp", path: string, content: string | Uint8Array): Promise<void>;
}

export interface SetupExit extends Exit {
  ok: boolean;
  reused: boolean;
}
