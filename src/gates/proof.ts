// SHIM
export { proveTests } from "./run/proof.ts";
