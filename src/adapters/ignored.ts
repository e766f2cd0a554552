// SHIM
export { whatIsIgnored } from "./status.ts";
