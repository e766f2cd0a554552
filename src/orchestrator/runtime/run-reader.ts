// SHIM
export { RunReader } from "./stored-runs.ts";
