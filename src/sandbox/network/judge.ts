// SHIM
export { mayConnect } from "./rules.ts";
