// SHIM
export type { Exit, Launch, Launcher, SandboxDirs } from "../launch.ts";
