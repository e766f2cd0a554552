// SHIM
export { close, listen } from "./http.ts";
