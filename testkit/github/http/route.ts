import type { IncomingHttpHeaders } from "node:http";
import type { Repository } from "../model/repository.ts";
import type { Site, Token } from "../model/site.ts";
import { authoriseApp, authoriseRepository, type Need } from "./access.ts";

export interface Route {
  /** What the request log and faults call it. */
  name: string;
  /** A method and a path, with `{parameters}`. */
  pattern: string;
  handle(call: Call): Reply | Promise<Reply>;
}

export interface Call {
  site: Site;
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  raw: Buffer;
  body: unknown;
  param(name: string): string;
}

export interface RepositoryCall extends Call {
  repository: Repository;
  token: Token;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  json?: unknown;
  /** Sent in place of `json`. */
  content?: string | Buffer;
}

type Handler<C> = (call: C) => Reply | Promise<Reply>;

/** The API lies under `/api/v3`, as on GitHub Enterprise Server, so a client that ignores its base address fails. */
export function apiRoute(name: string, handle: Handler<Call>): Route {
  return { name, pattern: name.replace(" ", " /api/v3"), handle };
}

/** A route for the App's JWT. */
export function appRoute(name: string, handle: Handler<Call>): Route {
  return apiRoute(name, (call) => {
    authoriseApp(call);
    return handle(call);
  });
}

/** A route below `/repos/{owner}/{repo}`, for a token with any one of the permissions. */
export function repositoryRoute(name: string, needs: Need | Need[], handle: Handler<RepositoryCall>): Route {
  const full = name.replace(" ", " /repos/{owner}/{repo}").replace(/\/$/, "");
  return apiRoute(full, (call) => handle({ ...call, ...authoriseRepository(call, [needs].flat()) }));
}

export function pageSize({ url }: Call): number {
  return Math.min(100, Number(url.searchParams.get("per_page")) || 30);
}

/** One page of the items, with its `Link` header. Some lists are wrapped in an object, under `key`. */
export async function paged<T>(call: Call, items: T[], toJson: (item: T) => unknown, key?: string): Promise<Reply> {
  const size = pageSize(call);
  const page = Number(call.url.searchParams.get("page")) || 1;
  const last = Math.ceil(items.length / size);
  const shown = await Promise.all(items.slice((page - 1) * size, page * size).map(toJson));
  const links = [link(call, "next", "page", page + 1), link(call, "last", "page", last)];
  return {
    json: key ? { total_count: items.length, [key]: shown } : shown,
    headers: page < last ? { link: links.join(", ") } : {},
  };
}

export function link({ url }: Call, relation: string, parameter: string, value: string | number): string {
  const target = new URL(url);
  target.searchParams.set(parameter, String(value));
  return `<${target}>; rel="${relation}"`;
}
