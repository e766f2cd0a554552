import type { Configured } from "../definition.ts";
import { type Provider, withDefaultModel } from "../providers.ts";

/** The usual providers, for a tool that cannot be pointed at the gateway and so holds the key itself. */
export const direct: Record<keyof typeof withDefaultModel, Provider> = {
  anthropic: withoutGateway(withDefaultModel.anthropic),
  openai: withoutGateway(withDefaultModel.openai),
  google: withoutGateway(withDefaultModel.google),
};

function withoutGateway({ format: _format, baseUrlVariable: _variable, ...provider }: Provider): Provider {
  return { ...provider, fixedAddress: true };
}

/** The obstacle of a tool that takes no key. */
export function needsLogin({ name, settings }: Configured): string | null {
  return settings.login
    ? null
    : `It takes no key. Log in with the tool itself, and set \`agents.${name}.login: true\`.`;
}
