// SHIM
export { RunOutcome, TaskOutcome } from "./outcomes.ts";
