import type { OperatorSettings } from "../config/settings.ts";
import { UserError } from "../util/errors.ts";
import { type BubblewrapOptions, tryBubblewrap } from "./bubblewrap/bubblewrap.ts";
import { noSandbox } from "./none.ts";
import type { Sandbox } from "./sandbox.ts";

const install = "Install it (`apt install bubblewrap`) and allow unprivileged user namespaces (see docs/security.md)";

export async function chooseSandbox(
  settings: OperatorSettings,
  options: BubblewrapOptions & { warn?: (message: string) => void },
): Promise<Sandbox> {
  if (settings.sandbox === "none") return noSandbox(settings.env);
  const { sandbox, obstacle } = await tryBubblewrap(settings.home, options);
  if (sandbox) return sandbox;
  if (settings.sandbox === "auto" && options.warn) {
    options.warn(
      `There is no sandbox, so agents can read your files and use the network. Bubblewrap does not work here: ${obstacle}. ${install}.`,
    );
    return noSandbox(settings.env);
  }
  throw new UserError({
    cause: `Agents need a sandbox, and bubblewrap does not work here: ${obstacle}.`,
    remedy: `${install}, or set \`sandbox: none\` in server.yml to let agents read and reach all that this user can.`,
  });
}
