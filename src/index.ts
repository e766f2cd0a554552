export { type Adapter, allTools, type Configured, defineAdapter, type Login } from "./adapters/definition.ts";
export { type Call, type Ending, flag, type Invocation } from "./adapters/invocation.ts";
export type { Endpoint, Provider } from "./adapters/providers.ts";
export * as providers from "./adapters/providers.ts";
export { jsonEvents, Report } from "./adapters/report.ts";
export type { ConformanceCase, FakeTool, Scene, StandIn } from "./conformance/case.ts";
export { type ConformanceCheck, conformanceChecks } from "./conformance/suite.ts";
export { UserError } from "./util/errors.ts";
