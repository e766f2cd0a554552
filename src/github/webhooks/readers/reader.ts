import type { Address } from "../../target.ts";
import type { InboxEvent, Trigger } from "../events.ts";
import type { Envelope } from "./schemas.ts";

export interface Incoming {
  guid: string;
  payload: unknown;
  appId: number;
}

/** `false` stands for an event that does not apply. */
export type Events = (InboxEvent | false)[];

/** Reads one kind of webhook. It throws a `ZodError` for a payload that it does not understand. */
export type Reader = (webhook: Incoming) => Events;

/** What every trigger has. */
export function actOf(
  envelope: Envelope,
  key: string,
  { number, updated_at }: { number: number; updated_at: string },
): Pick<Trigger, "address" | "number" | "key" | "at" | "sender" | "defaultBranch"> {
  const { sender, repository } = envelope;
  const at = new Date(updated_at).toISOString();
  return { ...about(envelope, number), key, at, sender: sender.login, defaultBranch: repository.default_branch };
}

/** For a payload with no time of its own. It is to the second, like GitHub's. */
export function receivedNow(number: number = 0): { number: number; updated_at: string } {
  return { number, updated_at: new Date().toISOString().replace(/\.\d+/, "") };
}

export function about({ installation, repository }: Envelope, number: number): { address: Address; number: number } {
  return { address: addressOf(installation.id, repository.full_name, repository.clone_url), number };
}

export function addressOf(installation: number, fullName: string, cloneUrl: string): Address {
  const [owner = "", repo = ""] = fullName.split("/");
  return { installation, owner, repo, cloneUrl };
}

/** The App itself is a bot too. */
export function isPerson({ sender }: Envelope): boolean {
  return sender.type === "User";
}

export function isRunBranch(branch: string): boolean {
  return branch.startsWith("divisi/issue-");
}
