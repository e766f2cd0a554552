import type { RequestFault } from "../faults.ts";
import type { Installation } from "../model/site.ts";
import { Refusal } from "../refusal.ts";

/** Rate limits, for each installation. A limit begins only as a fault, and then refuses every call until it ends. */
export class Limits {
  private readonly used = new Map<Installation | undefined, number>();
  private readonly active = new Map<Installation | undefined, { primary: boolean; status: number; endsAt: number }>();

  begin(installation: Installation | undefined, { kind, status = 403, seconds = 1 }: Omit<RequestFault, "on">): void {
    const primary = kind === "primary-limit";
    const endsAt = Date.now() + seconds * 1000;
    this.active.set(installation, { primary, status, endsAt: primary ? Math.ceil(endsAt / 1000) * 1000 : endsAt });
  }

  refusal(installation: Installation | undefined): Refusal | undefined {
    const limit = this.active.get(installation);
    if (!limit || limit.endsAt <= Date.now()) return undefined;
    if (limit.primary) {
      const message = `API rate limit exceeded for installation ID ${installation?.id}.`;
      return new Refusal(limit.status, message, { headers: headersFor(perHour, limit.endsAt) });
    }
    const message = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.";
    const headers = { "retry-after": String(Math.ceil((limit.endsAt - Date.now()) / 1000)) };
    return new Refusal(limit.status, message, { headers });
  }

  /** Counts a call, and gives the headers that report the count. */
  count(installation: Installation | undefined): Record<string, string> {
    const used = ((this.used.get(installation) ?? 0) + 1) % perHour;
    this.used.set(installation, used);
    return headersFor(used, Date.now() + 3_600_000);
  }
}

const perHour = 5000;

function headersFor(used: number, resetAt: number): Record<string, string> {
  return {
    "x-ratelimit-limit": String(perHour),
    "x-ratelimit-remaining": String(perHour - used),
    "x-ratelimit-used": String(used),
    "x-ratelimit-reset": String(Math.ceil(resetAt / 1000)),
    "x-ratelimit-resource": "core",
  };
}
