// SHIM
export { checkLinks } from "./verification.ts";
