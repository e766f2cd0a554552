import { followProgress as follow } from "../../local/run-feed.ts";
import type { Store } from "../../store/store.ts";
import { say } from "../terminal.ts";

export function followProgress(store: Store, run: string): ReturnType<typeof follow> {
  return follow(store, run, say);
}
