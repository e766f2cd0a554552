import { buildSchema, type GraphQLError, graphql } from "graphql";
import * as z from "zod";
import { authoriseToken } from "../http/access.ts";
import type { Call, Reply, Route } from "../http/route.ts";
import { parsed, Refusal } from "../refusal.ts";
import { graphRoot, graphTypes } from "./graph.ts";

/** As on GitHub, an error comes with status 200. */
export const graphqlRoute: Route = { name: "POST /graphql", pattern: "POST /api/graphql", handle: answerQuery };

const graphqlRequest = z.object({ query: z.string(), variables: z.record(z.string(), z.unknown()).default({}) });

const schema = buildSchema(graphTypes);

async function answerQuery(call: Call): Promise<Reply> {
  const rootValue = graphRoot(call.site, authoriseToken(call));
  const { query, variables } = parsed(graphqlRequest, call.body);
  const { data = null, errors } = await graphql({ schema, source: query, rootValue, variableValues: variables });
  return { json: { data, errors: errors?.map((error) => ({ type: typeOf(error), message: error.message })) } };
}

function typeOf({ originalError }: GraphQLError): string | undefined {
  if (!(originalError instanceof Refusal)) return undefined;
  return { 403: "FORBIDDEN", 404: "NOT_FOUND" }[originalError.status] ?? "UNPROCESSABLE";
}
