export const floodWindowMs = 500;
const floodCount = 25;

/**
 * Call it for each webhook, and it says whether they are flooding in. GitHub never repeats one that was not answered in
 * time, while a stored job can wait, so answering then comes first.
 */
export function floodGauge(): () => boolean {
  const arrivals: number[] = [];
  return (): boolean => {
    const now = performance.now();
    const oldest = arrivals.push(now) > floodCount ? arrivals.shift() : undefined;
    return oldest !== undefined && now - oldest < floodWindowMs;
  };
}
