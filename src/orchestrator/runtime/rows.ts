// SHIM
export { readRunRow as rowOf } from "./stored-runs.ts";
