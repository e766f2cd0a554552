/** `upper` over `lower`, key by key. A model stays behind when the agent changes, since it belongs to that agent. */
export function overlay<T extends { agent?: string; model?: string }>(lower: T, upper: T): T {
  const merged = { ...lower, ...upper };
  if (upper.model === undefined && upper.agent !== undefined && upper.agent !== lower.agent) delete merged.model;
  return merged;
}
