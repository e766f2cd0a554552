import type { Service } from "../../orchestrator/core/model/environment.ts";

/** What the launcher tells the program that starts a launch's services. */
export interface ServicesPlan {
  services: Service[];
  /** The variables of the launch that are for its command alone, such as an agent's key. */
  withheld: string[];
  /** The launcher's own values for some of those. */
  restored: Record<string, string>;
  /** Gets each service's output, and `statusFile`. */
  folder: string;
  /** For each service. */
  timeoutMs: number;
  /** Without a sandbox, `ready` may be answered by someone else's server. */
  sharesPorts: boolean;
  /** Whether the command must not start unless every service is ready. */
  required: boolean;
}

export const statusFile = "status.txt";

/** What a shell exits with when it cannot execute a command. A gate that ends so is `not-run`. */
export const notRunCode = 126;
