// SHIM
export { createRegistries, type Registries } from "../registries/registries.ts";
