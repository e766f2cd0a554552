import { buttons, parseExternalId, settingsCheck } from "../../publish/check-ids.ts";
import type { Trigger } from "../events.ts";
import { about, actOf, type Events, type Incoming, isPerson, isRunBranch, type Reader, receivedNow } from "./reader.ts";
import { type Envelope, OnCheck, OnStatus, OnSuite } from "./schemas.ts";

/** Buttons on Divisi's checks, and other CI's failures. */
export const checkReaders = {
  "check_run.requested_action": checkPressed,
  "check_run.rerequested": checkPressed,
  "check_suite.rerequested"({ guid, payload, appId }) {
    const { check_suite: suite, ...envelope } = OnSuite.parse(payload);
    if (!isPerson(envelope) || suite.app?.id !== appId) return [];
    const pressed = actOf(envelope, guid, receivedNow(suite.pull_requests[0]?.number));
    return [
      { ...pressed, kind: "button", isPull: true, press: "rerun", check: null, branch: suite.head_branch ?? null },
      pressed.number > 0 && { ...about(envelope, pressed.number), kind: "check-settings", key: guid },
    ];
  },
  "check_suite.completed"({ payload, appId }) {
    const { check_suite: suite, ...envelope } = OnSuite.parse(payload);
    const hasFailed = suite.app?.id !== appId && ["failure", "timed_out"].includes(suite.conclusion ?? "");
    return [hasFailed && ciFailed(envelope, suite.head_sha, suite.head_branch ?? "")];
  },
  status({ payload }) {
    const { sha, state, branches, ...envelope } = OnStatus.parse(payload);
    return ["failure", "error"].includes(state) ? branches.map(({ name }) => ciFailed(envelope, sha, name)) : [];
  },
} satisfies Record<string, Reader>;

function checkPressed({ guid, payload, appId }: Incoming): Events {
  const { check_run: run, requested_action: button, ...envelope } = OnCheck.parse(payload);
  if (!isPerson(envelope) || run.app?.id !== appId) return [];
  const pressed = actOf(envelope, guid, receivedNow(run.pull_requests[0]?.number));
  if (run.name === settingsCheck) {
    const number = Number.parseInt(run.external_id ?? "", 10);
    return [number > 0 && { ...about(envelope, number), kind: "check-settings", key: guid }];
  }
  const check = parseExternalId(run.external_id);
  const press = button ? Object.values(buttons).find((known) => known === button.identifier) : "rerun";
  return check && press ? [{ ...pressed, number: 0, kind: "button", isPull: true, press, check, branch: null }] : [];
}

/** However many checks fail on a commit, that is one act. */
function ciFailed(envelope: Envelope, commit: string, branch: string): Trigger | false {
  return (
    isRunBranch(branch) && {
      ...actOf(envelope, `ci-${commit}`, receivedNow()),
      kind: "ci-failed",
      isPull: true,
      commit,
      branch,
    }
  );
}
