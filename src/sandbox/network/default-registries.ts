// SHIM
export type { RegistryKind } from "../registries/defaults.ts";
