// SHIM
export { newRunId } from "./runs.ts";
