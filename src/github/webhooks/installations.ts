// SHIM
export { recoverInstallations } from "./catch-up.ts";
