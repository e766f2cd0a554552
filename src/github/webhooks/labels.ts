import { triggerLabel } from "../../config/policy.ts";
import { parseRepositorySettings } from "../../config/repository.ts";
import type { OperatorSettings, RepositorySettings } from "../../config/settings.ts";
import { BoundedMap } from "../../util/bounded-map.ts";
import { UserError } from "../../util/errors.ts";
import type { RepositoryApi } from "../api/client.ts";
import { statusOf, unlessMissing } from "../api/replies.ts";
import { fetchSettingsFile } from "./settings-file.ts";
import type { Visit } from "./visit.ts";

const cachedMs = 60_000;

/** The label that starts a run, by each repository's default branch. */
export class Labels {
  private readonly known = new BoundedMap<{ name: string; until: number }>(5000);

  constructor(private readonly settings: OperatorSettings) {}

  /** False only for a label that is known not to be the one. It asks nobody. */
  mayTrigger(repository: string, label: string): boolean {
    return isSameLabel(this.cached(repository) ?? label, label);
  }

  async nameIn({ repository, api }: Pick<Visit, "repository" | "api">): Promise<string> {
    const cached = this.cached(repository);
    if (cached !== null) return cached;
    const name = triggerLabel(await validSettings(api), this.settings.grants(repository));
    this.known.set(repository, { name, until: Date.now() + cachedMs });
    return name;
  }

  private cached(repository: string): string | null {
    const known = this.known.get(repository);
    return known && Date.now() < known.until ? known.name : null;
  }
}

export function isSameLabel(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}

export async function createLabel(visit: Visit): Promise<void> {
  const { api, labels } = visit;
  const { issues } = api.octokit.rest;
  const label = { ...api.name, name: await labels.nameIn(visit) };
  if (await unlessMissing(issues.getLabel(label))) return;
  try {
    await issues.createLabel({ ...label, color: "5319e7", description: "Divisi turns this issue into a pull request" });
  } catch (error) {
    // Someone made it meanwhile.
    if (statusOf(error) !== 422) throw error;
  }
}

/** With invalid settings the usual label still starts a run, whose answer then says what is wrong with them. */
async function validSettings(api: RepositoryApi): Promise<RepositorySettings> {
  try {
    const found = await fetchSettingsFile(api);
    return found ? parseRepositorySettings(found.file, found.content) : {};
  } catch (error) {
    if (error instanceof UserError) return {};
    throw error;
  }
}
