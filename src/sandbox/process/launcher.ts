// SHIM
export { createLauncher, type LauncherOptions } from "../launcher.ts";
