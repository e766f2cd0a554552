// The entry point of the worker threads. See `thread.ts`.
export { inspectChange } from "./test-integrity/inspect.ts";
