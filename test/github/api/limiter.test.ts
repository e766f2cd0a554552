import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Deferred } from "../../../src/github/api/errors.ts";
import { createLimiter, type Limiter, type RequestPriority } from "../../../src/github/api/limiter.ts";

vi.mock("node:timers/promises", () => ({
  setTimeout: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)),
}));
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** When the request went, or null when it was deferred. */
const ask = (limiter: Limiter, priority: RequestPriority) =>
  limiter.admit(priority).then(
    () => Date.now(),
    (error) => (error instanceof Deferred ? null : Promise.reject(error)),
  );

test("writes go an interval apart, reads at once, and progress gives way to a result", async () => {
  const limiter = createLimiter({ writeIntervalMs: 1000, writesPerHour: 0 });
  const start = Date.now();
  const asked = (["result", "progress", "result", "result", "read"] as const).map((priority) => ask(limiter, priority));
  await vi.runAllTimersAsync();
  expect(await Promise.all(asked)).toEqual([start, null, start + 1000, start + 2000, start]);
});

test("progress on a busy installation never stops for long, and always leaves room for results", async () => {
  const limiter = createLimiter({ writeIntervalMs: 0, writesPerHour: 500 });
  const sent: number[] = [];
  for (let second = 0; second < 3 * 3600; second += 15) {
    const asked = [ask(limiter, "progress"), ...(second % 30 === 0 ? [ask(limiter, "result")] : [])];
    await vi.advanceTimersByTimeAsync(15_000);
    const [progress, result] = await Promise.all(asked);
    if (progress) sent.push(progress);
    expect(result).not.toBeNull();
    expect(limiter.stats().writesLastHour).toBeLessThanOrEqual(500);
  }
  expect(Math.max(...sent.slice(1).map((at, index) => at - (sent[index] ?? 0)))).toBeLessThan(5 * 60_000);
});

test("results too stop at the hour's budget, until the oldest write is an hour old", async () => {
  const limiter = createLimiter({ writeIntervalMs: 0, writesPerHour: 3 });
  for (let count = 0; count < 3; count += 1) await limiter.admit("result");
  await expect(limiter.admit("result")).rejects.toMatchObject({ waitMs: 3_600_000 });
  vi.advanceTimersByTime(3_600_000);
  expect(await ask(limiter, "result")).toBe(Date.now());
});

test("a used-up primary limit holds reads too, before GitHub has to refuse one", async () => {
  const limiter = createLimiter({ writeIntervalMs: 0, writesPerHour: 0 });
  limiter.observe({ "x-ratelimit-remaining": "0", "x-ratelimit-reset": Date.now() / 1000 + 600 });
  expect(await ask(limiter, "read")).toBeNull();
  expect(limiter.stats()).toMatchObject({ remaining: 0, pausedForMs: expect.closeTo(600_000, -4) });
});
