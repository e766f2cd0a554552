// SHIM
export { checkTestIntegrity as reviewCandidate } from "./check.ts";
