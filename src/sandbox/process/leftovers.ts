// SHIM
export { endProcessesOf } from "../processes.ts";
