// SHIM
export { removeLeftovers, requireFreeSpace } from "./cleanup.ts";
