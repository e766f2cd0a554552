import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import type { LoggedRequest, Site } from "../../../testkit/github/model.ts";
import type { Webhook } from "../../../testkit/github/webhooks.ts";
import { toolsFolder } from "../tools.ts";

const folder = join(toolsFolder, "github-schemas");

export const hasGitHubSchemas = existsSync(join(folder, ".installed"));

/** Where requests, replies and webhooks depart from GitHub's published schemas. */
export async function schemaViolations({ requests, webhooks }: Pick<Site, "requests" | "webhooks">) {
  const queries = requests.filter(({ route }) => route === "POST /graphql");
  const calls = requests.filter(({ route }) => route.includes(" /") && route !== "POST /graphql");
  return [
    ...new Set([
      ...calls.flatMap(checkCall),
      ...webhooks.deliveries.flatMap(checkWebhook),
      ...(await Promise.all(queries.map(checkQuery))).flat(),
    ]),
  ];
}

function checkCall({ method, route, path, body, status, reply }: LoggedRequest) {
  const { document, resolve, check } = rest();
  const operation = document.paths[route.slice(method.length + 1)]?.[method.toLowerCase()];
  if (!operation) return [`${route}: GitHub has no such route`];

  const known = (operation.parameters ?? []).map((parameter: object) => resolve(parameter).name);
  const unknown = [...new URLSearchParams(path.split("?")[1]).keys()].filter((name) => !known.includes(name));
  const problems = unknown.map((name) => `${route}: GitHub has no parameter ${name}`);
  if (body !== undefined || operation.requestBody?.required) {
    problems.push(...check(`${route} request`, operation.requestBody, body));
  }
  // The description lists only some of the errors that a route can give.
  if (status === undefined || status >= 400) return problems;
  if (!operation.responses[status]) return [...problems, `${route}: GitHub never answers ${status}`];
  return reply === undefined ? problems : [...problems, ...check(`${route} reply`, operation.responses[status], reply)];
}

function checkWebhook({ event, action, payload }: Webhook) {
  const { document, check } = webhooks();
  const name = (action ? `${event}-${action}` : event).replaceAll("_", "-");
  const definition = document.webhooks[name];
  return definition
    ? check(`${name} webhook`, definition.post.requestBody, payload)
    : [`GitHub sends no ${name} webhook`];
}

async function checkQuery({ body }: LoggedRequest) {
  const { parse, validate } = await import("graphql");
  const { query } = body as { query: string };
  return validate(await graph(), parse(query)).map(({ message }) => `GraphQL: ${message}`);
}

const rest = once(() => readDescription("rest.json"));
const webhooks = once(() => readDescription("webhooks.json"));
const graph = once(async () => {
  const { buildSchema } = await import("graphql");
  return buildSchema(readFileSync(join(folder, "schema.graphql"), "utf8"), { assumeValid: true, noLocation: true });
});

function readDescription(file: string) {
  // Each named schema is added alone, since Ajv walks the whole of whatever it is given.
  const document = JSON.parse(readFileSync(join(folder, file), "utf8").replaceAll('"#/components/schemas/', '"'));
  const options = { strict: false, validateSchema: false, validateFormats: false, inlineRefs: false, allErrors: true };
  const ajv = new Ajv2020({ ...options, meta: false, code: { optimize: false } });
  const added = new Set<string>();

  function addReferenced(schema: object) {
    for (const [, name = ""] of JSON.stringify(schema).matchAll(/"\$ref":"([^"]+)"/g)) {
      if (added.has(name)) continue;
      added.add(name);
      ajv.addSchema(document.components.schemas[name], name);
      addReferenced(document.components.schemas[name]);
    }
  }

  function resolve(value: { $ref?: string }) {
    const [, , kind = "", name = ""] = value.$ref?.split("/") ?? [];
    return value.$ref ? document.components[kind][name] : value;
  }

  function check(what: string, holder: object | undefined, value: unknown) {
    const schema = resolve(holder ?? {}).content?.["application/json"]?.schema;
    if (!schema) return [];
    addReferenced(schema);
    const validate = ajv.compile(schema);
    return validate(value) ? [] : [`${what}: ${ajv.errorsText(validate.errors?.slice(0, 8))}`];
  }

  return { document, resolve, check };
}

function once<T>(make: () => T) {
  let made: T | undefined;
  return () => (made ??= make());
}
