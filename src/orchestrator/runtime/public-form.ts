import type { Secrets } from "../../util/secrets.ts";
import { type Fact, parseEvent } from "../core/model/events.ts";
import { maskedJson } from "./blobs.ts";

/** Events are public from birth. The core sees a fact only as it will be stored, so that a replay sees the same. */
export function publicForm(fact: Fact, secrets: Secrets): Fact {
  const { type, data } = parseEvent({ ...fact, at: "" });
  const reviver = (key: string, value: unknown): unknown =>
    key === "reason" && typeof value === "string" ? withoutHostPaths(value) : value;
  return { type, data: JSON.parse(maskedJson(data, secrets), reviver) } as Fact;
}

/** A reason may quote a tool or the machine. Their whole words stay on the server. */
function withoutHostPaths(reason: string): string {
  return reason.replace(/(?<=^|[\s'"`([<=,:]|file:\/\/)\/(?!\/)[^\s'"`:]*\/([^\s'"`:/]*)/g, "…/$1");
}
