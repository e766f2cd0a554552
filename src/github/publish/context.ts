import type { Mirror } from "../../git/mirror.ts";
import type { RunState } from "../../orchestrator/core/model/state.ts";
import type { RunRow } from "../../store/store.ts";
import type { RepositoryApi, RequestOptions } from "../api/client.ts";
import type { ReadBlob } from "../messages/words.ts";
import type { GitHubParts } from "../parts.ts";
import { type Target, targetOf } from "../target.ts";

/** What every step of showing one run on GitHub needs. */
export interface Context extends GitHubParts {
  row: RunRow;
  run: RunState;
  target: Target;
  api: RepositoryApi;
  read: ReadBlob;
  /** The run's page on the dashboard. */
  url: string | null;
}

export async function contextOf(parts: GitHubParts, row: RunRow, options: RequestOptions): Promise<Context> {
  const { client, store, runs, settings } = parts;
  const target = targetOf(row);
  return {
    ...parts,
    row,
    run: await runs.state(row.id),
    target,
    api: client.repository(target, options),
    read: async (digest: string): Promise<string> =>
      (await store.blobs.get(digest))?.toString() ?? "(This output has expired.)",
    url: settings.publicUrl && `${settings.publicUrl}/runs/${row.id}`,
  };
}

/** Null when an earlier run's commits have expired: what they would have added must not hold up this run. */
export function mirrorOf({ runs, row }: Context, run: RunState): Promise<Mirror | null> {
  return run.id === row.id ? runs.mirror(run.id) : runs.mirror(run.id).catch(() => null);
}
