// SHIM
export { LogError as LogFault } from "./log.ts";
