import { expect, onTestFinished, test, vi } from "vitest";
import { floodGauge } from "../../src/github/inbox/flood.ts";

test.each([
  [200, true],
  [40, false],
])("%i webhooks a second are a flood: %s, and it ends when they stop", (perSecond, expected) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const isFlood = floodGauge();
  const after = (ms: number) => vi.advanceTimersByTime(ms) && isFlood();

  const said = Array.from({ length: 100 }, () => after(1000 / perSecond));
  expect([said[0], said.at(-1), after(1000)]).toEqual([false, expected, false]);
});
