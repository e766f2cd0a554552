// SHIM
export { UnstorableChange } from "./worktree.ts";
