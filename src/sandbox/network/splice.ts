import type { Duplex } from "node:stream";

/** Joins two connections that allow half-open ends. Each side's EOF is passed on, and an error closes both. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.pipe(to);
    from.on("error", () => to.destroy());
    from.on("close", () => from.readableEnded || to.destroy());
  }
}
