// SHIM
export { type Jobs, type Lane, type LaneCount, lanes, type NewJob } from "./jobs.ts";
export type { Lease, Queue, WorkOptions } from "./queue/queue.ts";
