import type { Problem } from "../../util/errors.ts";
import type { Order } from "./order.ts";

/** Why no run can start here at all. */
export function obstacleTo({ trigger, place: { pull } }: Order): Problem | null {
  if (!pull) {
    const isClosed = "subject" in trigger && !trigger.subject.isOpen;
    return isClosed ? { cause: "This issue is closed.", remedy: "Reopen it, then ask again." } : null;
  }
  if (pull.isFork) {
    return {
      cause:
        "This pull request comes from a fork: Divisi cannot push there, and its gates would run a stranger's code.",
      remedy: "Review it, push it to a branch of this repository, and ask on a pull request from that branch.",
    };
  }
  if (pull.branch === trigger.defaultBranch) {
    const cause = "This pull request comes from the default branch, which Divisi never writes to.";
    return { cause, remedy: "Ask on a pull request from another branch." };
  }
  return pull.subject.isOpen ? null : { cause: "This pull request is closed.", remedy: "Reopen it, or open an issue." };
}
