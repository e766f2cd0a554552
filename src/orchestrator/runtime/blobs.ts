// SHIM
export { readBlob, readJsonBlob } from "./stored-runs.ts";
