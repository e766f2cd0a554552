// SHIM
export { userConfig } from "./mirror.ts";
