import type { Account, AppProfile, Installation, Site } from "../model.ts";
import { each, fixedTimestamps, identifiers, urlFields } from "./fields.ts";

export function userJson(site: Site, { id, login, type }: Account): object {
  const url = `${site.apiUrl}/users/${encodeURIComponent(login)}`;
  return {
    ...identifiers("U", id),
    ...urlFields(url, "events followers following gists organizations received_events repos starred subscriptions"),
    login,
    type,
    url,
    html_url: `${site.url}/${encodeURIComponent(login)}`,
    avatar_url: `${site.url}/avatars/${id}`,
    gravatar_id: "",
    site_admin: false,
  };
}

export function profileJson(site: Site, account: Account): object {
  return {
    ...userJson(site, account),
    ...each("bio blog company email hireable location name", null),
    ...each("followers following public_gists public_repos", 0),
    ...fixedTimestamps,
  };
}

export function appJson(site: Site, { id, slug, name, owner, permissions, events }: AppProfile): object {
  const page = `${site.url}/apps/${slug}`;
  return {
    ...identifiers("A", id),
    ...fixedTimestamps,
    slug,
    name,
    permissions,
    events,
    owner: userJson(site, owner),
    description: null,
    external_url: page,
    html_url: page,
  };
}

export function installationJson(site: Site, { id, account, permissions }: Installation): object {
  return {
    ...fixedTimestamps,
    ...each("single_file_name suspended_by suspended_at", null),
    id,
    permissions,
    account: { ...userJson(site, account), name: account.login, slug: account.login, ...fixedTimestamps },
    app_id: site.app.id,
    app_slug: site.app.slug,
    events: site.app.events,
    target_id: account.id,
    target_type: account.type,
    repository_selection: "selected",
    access_tokens_url: `${site.apiUrl}/app/installations/${id}/access_tokens`,
    repositories_url: `${site.apiUrl}/installation/repositories`,
    html_url: `${site.url}/settings/installations/${id}`,
  };
}
