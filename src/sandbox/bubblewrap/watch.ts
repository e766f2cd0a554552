import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { signalAll } from "../process/process-table.ts";
import type { Running } from "../sandbox.ts";

/** Bubblewrap exits after process 1, and the kernel lets that go only after every other process in the sandbox. */
export function watch(child: ChildProcess): Omit<Running, typeof Symbol.asyncDispose> {
  // Bubblewrap's errors, what process 1 reports, and bubblewrap's `--info-fd`.
  const heard = { complaint: "", report: "", info: "" };
  let wanted: NodeJS.Signals | undefined;
  const hasStarted = (): boolean => /^started$/m.test(heard.report);
  // Process 1 ignores SIGTERM until it is ready, and its pid is not known at once.
  const deliver = (): void => {
    const init = /"child-pid": (\d+)\D/.exec(heard.info)?.[1];
    if (!wanted || !init || child.exitCode !== null || child.signalCode !== null) return;
    if (wanted === "SIGKILL" || hasStarted()) signalAll([Number(init)], wanted);
  };
  const listen = (name: keyof typeof heard, fd: 2 | 3 | 4): Promise<void> => {
    const stream = (child.stdio[fd] as Readable).on("data", (chunk) => {
      if (heard[name].length > 4096) return;
      heard[name] += chunk;
      if (name !== "complaint") deliver();
    });
    return finished(stream, { writable: false }).catch(() => {});
  };
  const closed = [listen("complaint", 2), listen("report", 3), listen("info", 4)];
  const send = (signal: NodeJS.Signals): void => {
    wanted = signal;
    deliver();
  };

  return {
    child,
    terminate: () => send("SIGTERM"),
    kill: () => send("SIGKILL"),
    ended: Promise.all([once(child, "exit"), ...closed]).then(([[code]]) => {
      if (!hasStarted() && !wanted) throw new Error(`The sandbox did not start: ${heard.complaint.trim()}`);
      return { started: !heard.report.includes("not-started"), code: heard.report.includes("signalled") ? null : code };
    }),
  };
}
