import type { IncomingHttpHeaders } from "node:http";
import type { Repository, Site, Token } from "../model.ts";
import { authoriseApp, authoriseRepository, type RequiredPermission } from "./access.ts";

export interface StandInRoute {
  /** What the request log and faults request it. */
  name: string;
  /** A method and a path, with `{parameters}`. */
  pattern: string;
  handle(request: StandInRequest): StandInResponse | Promise<StandInResponse>;
}

export interface StandInRequest {
  site: Site;
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  raw: Buffer;
  body: unknown;
  param(name: string): string;
}

export interface RepositoryRequest extends StandInRequest {
  repository: Repository;
  token: Token;
}

export interface StandInResponse {
  status?: number;
  headers?: Record<string, string>;
  json?: unknown;
  /** Sent in place of `json`. */
  content?: string | Buffer;
}

type Handler<C> = (request: C) => StandInResponse | Promise<StandInResponse>;

/** The API is under `/api/v3`, as on GitHub Enterprise Server, so a client that ignores its base URL fails. */
export function apiRoute(name: string, handle: Handler<StandInRequest>): StandInRoute {
  return { name, pattern: name.replace(" ", " /api/v3"), handle };
}

/** A route for the App's JWT. */
export function appRoute(name: string, handle: Handler<StandInRequest>): StandInRoute {
  return apiRoute(name, (request) => {
    authoriseApp(request);
    return handle(request);
  });
}

/** A route below `/repos/{owner}/{repo}`, for a token with any one of the permissions. */
export function repositoryRoute(
  name: string,
  needs: RequiredPermission | RequiredPermission[],
  handle: Handler<RepositoryRequest>,
): StandInRoute {
  const full = name.replace(" ", " /repos/{owner}/{repo}").replace(/\/$/, "");
  return apiRoute(full, (request) => handle({ ...request, ...authoriseRepository(request, [needs].flat()) }));
}

export function pageSize({ url }: StandInRequest): number {
  return Math.min(100, Number(url.searchParams.get("per_page")) || 30);
}

/** One page of the items, with its `Link` header. Some lists are wrapped in an object, under `key`. */
export async function paginate<T>(
  request: StandInRequest,
  items: T[],
  toJson: (item: T) => unknown,
  key?: string,
): Promise<StandInResponse> {
  const size = pageSize(request);
  const page = Number(request.url.searchParams.get("page")) || 1;
  const last = Math.ceil(items.length / size);
  const shown = await Promise.all(items.slice((page - 1) * size, page * size).map(toJson));
  const links = [link(request, "next", "page", page + 1), link(request, "last", "page", last)];
  return {
    json: key ? { total_count: items.length, [key]: shown } : shown,
    headers: page < last ? { link: links.join(", ") } : {},
  };
}

export function link({ url }: StandInRequest, relation: string, parameter: string, value: string | number): string {
  const target = new URL(url);
  target.searchParams.set(parameter, String(value));
  return `<${target}>; rel="${relation}"`;
}
