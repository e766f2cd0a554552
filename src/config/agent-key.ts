// SHIM
export { agentKey } from "./settings.ts";
