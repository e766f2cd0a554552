import { EventEmitter } from "node:events";
import type { Cluster } from "../support/cluster.ts";
import type { Service } from "../support/service.ts";

/** By the id of the work that a process says it has started. */
const workPhases = {
  plan: /^plan-/,
  attempt: /\.\d+$/,
  merge: /^merge-/,
  gates: /^(base$|gates-)/,
  review: /^(review-|base-check)/,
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

export interface Moment {
  service: Service;
  phase: string;
}

/** Tells when a process enters a phase. Kills follow these, not the clock, so a slow machine meets them all too. */
export function watchMoments({ services, server, standIn }: Cluster) {
  const moments = new EventEmitter<{ moment: [Moment] }>();
  function tell(service: Service, patterns: Record<string, RegExp>, text: string) {
    const phase = Object.keys(patterns).find((name) => patterns[name]?.test(text));
    if (phase) moments.emit("moment", { service, phase });
  }
  for (const service of services) {
    service.on("line", ({ msg, work }) => msg === "Work started" && tell(service, workPhases, String(work)));
  }
  standIn.faults.hold(({ route }) => {
    tell(server, requestPhases, route);
    return false;
  });

  /** The next moment of a wanted phase, or else the last of `atMost` others. Null when nothing happens for long. */
  return function next(isWanted: (phase: string) => boolean, atMost: number) {
    return new Promise<Moment | null>((resolve) => {
      let left = atMost;
      const idle = setTimeout(end, 30_000, null);
      function hear(moment: Moment) {
        idle.refresh();
        if (isWanted(moment.phase) || --left <= 0) end(moment);
      }
      function end(moment: Moment | null) {
        clearTimeout(idle);
        moments.off("moment", hear);
        resolve(moment);
      }
      moments.on("moment", hear);
    });
  };
}
