// Loaded into `divisi`. It writes the most processor time, in ms, that the main thread used between two ticks of a timer.
import { readFileSync, writeFileSync } from "node:fs";

const usedMs = () => Number(readFileSync("/proc/thread-self/schedstat", "utf8").split(" ")[0]) / 1e6;

// From the first worker thread on, which leaves out the loading of the program.
process.once("worker", () => {
  let [last, longest] = [usedMs(), 0];
  setInterval(() => {
    const now = usedMs();
    [last, longest] = [now, Math.max(longest, now - last)];
  }, 5).unref();
  process.on("exit", () => writeFileSync(process.env.BENCH_HOLD_FILE, String(longest)));
});
