// SHIM
export { setReleased } from "./tables/records.ts";
