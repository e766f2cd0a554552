import type { RunRow } from "../../store/store.ts";
import type { Comment } from "../request/comments.ts";
import { targetOf } from "../target.ts";
import { marker } from "../text/safe.ts";
import { isBefore, momentOf } from "./memory.ts";
import type { Order } from "./order.ts";

/** The run's comment of this name, if the sender could have read it when they gave their command. */
export async function shownComment({ api, trigger }: Order, run: RunRow, name: string): Promise<Comment | null> {
  const { octokit, identity } = api;
  const { login } = await identity();
  const query = { ...api.name, issue_number: targetOf(run).number, per_page: 100 };
  const comments = await octokit.paginate(octokit.rest.issues.listComments, query);
  const shown = comments.find(
    ({ user, body }) => user?.login === login && body?.startsWith(marker(`${name}:${run.id}`)),
  );
  return shown && isBefore({ at: shown.created_at, comment: shown.id }, momentOf(trigger)) ? shown : null;
}
