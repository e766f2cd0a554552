import type { IncomingMessage, RequestListener } from "node:http";
import { buffer } from "node:stream/consumers";
import { messageOf } from "../../../src/util/errors.ts";
import type { LoggedRequest, Site } from "../model/site.ts";
import { Refusal } from "../refusal.ts";
import { tokenOf } from "./access.ts";
import { Limits } from "./limits.ts";
import type { Call, Reply, Route } from "./route.ts";

/** Answers each request by the first route that fits. Calls to the API and to git are logged, and meet the faults. */
export function createListener(site: Site, routes: Route[]): RequestListener {
  const table = routes.map((route) => ({ route, expression: expressionOf(route.pattern) }));
  const limits = new Limits();

  async function answer(request: IncomingMessage): Promise<Reply | "reset"> {
    const { method = "GET", headers } = request;
    const url = new URL(`${site.url}${request.url}`);
    const line = `${method} ${url.pathname}`;
    const { route = missingRoute(line), expression } = table.find((entry) => entry.expression.test(line)) ?? {};
    const param = (name: string): string => decodeURIComponent(expression?.exec(line)?.groups?.[name] ?? "");
    const call: Call = { site, method, url, headers, param, raw: await buffer(request), body: undefined };
    const isApi = url.pathname.startsWith("/api/");
    if (!isApi && !route.name.startsWith("git ")) return handled(route, call);

    if (isApi) call.body = jsonOf(call.raw);
    const logged: LoggedRequest = {
      at: Date.now(),
      method,
      path: request.url ?? "",
      route: route.name,
      body: call.body,
    };
    site.requests.push(logged);
    const reply = await withFaults(route, call, logged);
    if (reply === "reset") return reply;
    Object.assign(logged, { status: reply.status ?? 200, reply: reply.json });
    return isApi ? { ...reply, headers: { ...limits.count(tokenOf(call)?.installation), ...reply.headers } } : reply;
  }

  async function withFaults(route: Route, call: Call, logged: LoggedRequest): Promise<Reply | "reset"> {
    const isGit = route.name.startsWith("git ");
    const token = tokenOf(call);
    const drawn = await site.faults.forRequest(logged);
    // Git has no rate limit and a JWT is no token, and the log names only faults that happened.
    const applies = drawn?.kind === "expired-token" ? token !== undefined : !(isGit && drawn?.kind.endsWith("-limit"));
    const fault = applies ? drawn : undefined;
    logged.fault = fault?.kind;
    if (fault?.kind === "expired-token" && token) token.expiresAt = 0;
    if (fault?.kind.endsWith("-limit")) limits.begin(token?.installation, fault);

    const limited = isGit ? undefined : limits.refusal(token?.installation);
    if (limited) {
      logged.fault ??= "during-limit";
      return refusalReply(limited, call);
    }
    if (!fault || !/^(error|reset)-/.test(fault.kind)) return handled(route, call);
    if (fault.kind.endsWith("-after")) await handled(route, call);
    return fault.kind.startsWith("reset-")
      ? "reset"
      : refusalReply(new Refusal(fault.status ?? 502, "Server Error"), call);
  }

  return async (request, response) => {
    const reply = await answer(request).catch(() => "reset" as const);
    if (reply === "reset") return void request.socket.destroy();
    const type = reply.json === undefined ? {} : { "content-type": "application/json; charset=utf-8" };
    response.writeHead(reply.status ?? 200, { ...type, ...reply.headers });
    response.end(reply.content ?? JSON.stringify(reply.json));
  };
}

async function handled(route: Route, call: Call): Promise<Reply> {
  try {
    return await route.handle(call);
  } catch (error) {
    const refusal = error instanceof Refusal ? error : new Refusal(500, `The stand-in failed: ${messageOf(error)}`);
    return refusalReply(refusal, call);
  }
}

function refusalReply({ status, message, details }: Refusal, { url }: Call): Reply {
  if (!url.pathname.startsWith("/api/")) {
    const headers = {
      "content-type": "text/plain",
      ...(status === 401 && { "www-authenticate": 'Basic realm="GitHub"' }),
    };
    return { status, headers, content: `${message}\n` };
  }
  const json = {
    message,
    errors: details.errors,
    documentation_url: "https://docs.github.com/rest",
    status: String(status),
  };
  return { status, headers: details.headers, json };
}

function missingRoute(line: string): Route {
  const handle = (): never => {
    throw new Refusal(404, `Not Found: the stand-in has no route for ${line}`);
  };
  return { name: "unknown", pattern: line, handle };
}

function expressionOf(pattern: string): RegExp {
  const source = pattern.replaceAll(".", "\\.").replace(/\{(\w+)\}/g, (_, name: string) => {
    if (/(^|_)(id|number)$/.test(name)) return `(?<${name}>\\d+)`;
    return ["path", "ref", "branch"].includes(name) ? `(?<${name}>.*)` : `(?<${name}>[^/]+)`;
  });
  return new RegExp(`^${source}$`);
}

function jsonOf(raw: Buffer): unknown {
  try {
    return JSON.parse(raw.toString());
  } catch {
    return undefined;
  }
}
