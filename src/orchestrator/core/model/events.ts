import * as z from "zod";
import { decisions } from "./decisions.ts";
import { facts } from "./facts.ts";

export const eventSchemas = { ...facts, ...decisions };

export type EventType = keyof typeof eventSchemas;
export type DataOf<Type extends EventType> = z.infer<(typeof eventSchemas)[Type]>;
export type EventOf<Type extends EventType> = { [T in Type]: { type: T; data: DataOf<T> } }[Type];

export type Fact = EventOf<keyof typeof facts>;
export type Decision = EventOf<keyof typeof decisions>;

/** A decision has the time of the fact that led to it. */
export type RunEvent = (Fact | Decision) & { at: string };

export function isFact<Event extends { type: string }>(event: Event): event is Event & Fact {
  return Object.hasOwn(facts, event.type);
}

/** Reads an event from outside. Throws when its type is unknown or its data has the wrong shape. */
export function parseEvent({ type, at, data }: { type: string; at: string; data: unknown }): RunEvent {
  if (!Object.hasOwn(eventSchemas, type)) throw new Error(`${JSON.stringify(type)} is not a type of event.`);
  // A run has a few events of each type, too few to repay compiling its schema.
  const parsed = eventSchemas[type as EventType].safeParse(data, { jitless: true });
  if (!parsed.success) throw new Error(`The data of ${type} has the wrong shape. ${z.prettifyError(parsed.error)}`);
  return { type, at, data: parsed.data } as RunEvent;
}
