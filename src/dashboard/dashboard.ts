import type { Driver } from "../orchestrator/runtime/driver.ts";
import { type Route, requestPath } from "../util/http.ts";
import { isAdmin, logIn, loginPage } from "./auth.ts";
import { notFoundPage, type Page, pageHeaders, renderPage } from "./layout.ts";
import { auditPage } from "./pages/audit.ts";
import { runPage } from "./pages/run.ts";
import { runnersPage } from "./pages/runners.ts";
import { runsPage } from "./pages/runs.ts";
import { spendPage } from "./pages/spend.ts";
import { workPage } from "./pages/work.ts";

type PageHandler = (driver: Driver, params: string[], query: URLSearchParams) => Promise<Page | null>;

const pages: [path: RegExp, handler: PageHandler][] = [
  // `probot run` keeps `/` for itself.
  [/^\/(?:runs)?$/, ({ store }, _, query) => runsPage(store, query)],
  [/^\/runners$/, ({ store }) => runnersPage(store)],
  [/^\/spend$/, ({ store }) => spendPage(store)],
  [/^\/runs\/([\w-]+)$/, (driver, [run = ""]) => runPage(driver, run)],
  [/^\/runs\/([\w-]+)\/audit$/, (driver, [run = ""]) => auditPage(driver, run)],
  [/^\/runs\/([\w-]+)\/work\/([\w.:-]+)$/, (driver, [run = "", work = ""]) => workPage(driver, run, work)],
];

/** The operator's read-only pages. Without DIVISI_ADMIN_TOKEN there are none. */
export function dashboardRoute(driver: Driver): Route {
  const token = driver.settings.env.DIVISI_ADMIN_TOKEN;
  return async (request, response) => {
    const path = requestPath(request);
    const [pattern, handler] = pages.find(([candidate]) => candidate.test(path)) ?? [];
    if (!token || !pattern || !handler) return false;

    if (request.method === "POST") await logIn(driver, token, request, response);
    else if (request.method !== "GET" && request.method !== "HEAD")
      response.writeHead(405, { allow: "GET, HEAD, POST" }).end();
    else if (!isAdmin(request, token)) response.writeHead(401, pageHeaders).end(loginPage(false));
    else {
      const query = new URLSearchParams(request.url?.slice(path.length));
      const page = await handler(driver, pattern.exec(path)?.slice(1) ?? [], query);
      response.writeHead(page ? 200 : 404, pageHeaders).end(renderPage(page ?? notFoundPage));
    }
    return true;
  };
}
