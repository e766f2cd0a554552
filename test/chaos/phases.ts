import { EventEmitter } from "node:events";
import type { Cluster } from "../support/cluster.ts";
import type { Service } from "../support/service.ts";

/** By the id of the work that a process says it has started. */
const workPhases = {
  plan: /^plan-/,
  repair: /^review-\d+\./,
  attempt: /\.\d+$/,
  merge: /^merge-/,
  gates: /^(base$|gates-)/,
  integrity: /^(review-|base-check)/,
  review: /^reviewer-/,
};

/** By the request that has just reached GitHub. */
const requestPhases = {
  trigger: /\/permission$/,
  comment: /^(POST|PATCH) .*\/comments/,
  push: /^git push/,
  "pull request": /^(POST|PATCH) .*\/pulls/,
  check: /^POST .*\/check-runs/,
};

export const phases = [...Object.keys(workPhases), ...Object.keys(requestPhases)];

export interface PhaseStart {
  service: Service;
  phase: string;
}

/** Reports when a process enters a phase. Kills follow these, not the clock, so a slow machine reaches them all too. */
export function watchPhases({ services, server, standIn }: Cluster) {
  const events = new EventEmitter<{ start: [PhaseStart] }>();
  function emit(service: Service, patterns: Record<string, RegExp>, text: string) {
    const phase = Object.keys(patterns).find((name) => patterns[name]?.test(text));
    if (phase) events.emit("start", { service, phase });
  }
  for (const service of services) {
    service.on("line", ({ msg, work }) => msg === "Work started" && emit(service, workPhases, String(work)));
  }
  standIn.faults.hold(({ route }) => {
    emit(server, requestPhases, route);
    return false;
  });

  /** The next start of a wanted phase, or else the last of `atMost` others. Null when nothing happens for long. */
  return function next(isWanted: (phase: string) => boolean, atMost: number) {
    return new Promise<PhaseStart | null>((resolve) => {
      let left = atMost;
      const idle = setTimeout(end, 30_000, null);
      function onStart(start: PhaseStart) {
        idle.refresh();
        if (isWanted(start.phase) || --left <= 0) end(start);
      }
      function end(start: PhaseStart | null) {
        clearTimeout(idle);
        events.off("start", onStart);
        resolve(start);
      }
      events.on("start", onStart);
    });
  };
}
