/** One way in which a change makes the gates prove less. */
export interface Weakening {
  path: string;
  /** A sentence for both people and the agent. */
  what: string;
  /** A sentence for the agent. */
  remedy: string;
}

export const remedies = {
  restoreTest: "Put it back as it was, and make the code pass it.",
  unskip: "Make it run again, and make the code pass it.",
  restoreGate: "Undo that, and make the code pass the gate as it was.",
};

/** Findings go into the log, so their number and length are bounded. */
export const maxListed = 20;
export const maxSentenceBytes = 600;
