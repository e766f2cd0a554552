// SHIM
export { failOnShutdown } from "../launcher.ts";
