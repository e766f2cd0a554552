import { autoFix } from "../commands/auto-fix.ts";
import { button } from "../commands/button.ts";
import { cancel } from "../commands/cancel.ts";
import { run } from "../commands/run.ts";
import { readVisible } from "../request/visible.ts";
import type { Trigger } from "../webhooks/events.ts";
import { isSameLabel } from "../webhooks/labels.ts";
import type { Visit } from "../webhooks/visit.ts";
import { type Command, noWords, type Words } from "./order.ts";
import { parseCommand } from "./parse.ts";

/** Called once the sender is known to have access, since it throws a `UserError` for a mistyped command. */
export type Intent = () => { command: Command; words: Words };

/** What a trigger asks for. Null when it asks for nothing. */
export async function intentOf(visit: Visit, trigger: Trigger): Promise<Intent | null> {
  const plainly =
    (command: Command): Intent =>
    () => ({ command, words: noWords });
  switch (trigger.kind) {
    case "comment": {
      // A stranger's comment is read only to know whether to answer it, and a long one can take seconds to parse.
      const isWriter = await visit.canWrite(trigger.sender);
      const { command } = readVisible(isWriter ? trigger.body : trigger.body.slice(0, 4000));
      return command && (() => parseCommand(command.after));
    }
    case "labelled":
    case "unlabelled":
      if (!isSameLabel(trigger.label, await visit.labels.nameIn(visit))) return null;
      return plainly(trigger.kind === "labelled" ? run : cancel);
    case "closed":
      return plainly(cancel);
    case "button":
      return plainly(button);
    case "changes-requested":
    case "ci-failed":
      return plainly(autoFix);
  }
}
