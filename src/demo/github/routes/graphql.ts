import type { FieldNode, SelectionSetNode } from "graphql";
import * as z from "zod";
import { messageOf } from "../../../errors.ts";
import { authoriseToken } from "../http/access.ts";
import type { Call, Reply, Route } from "../http/route.ts";
import { parsed, Refusal } from "../refusal.ts";
import { graphRoot } from "./graph.ts";

/** Answers with just the fields that a query selects. As on GitHub, an error comes with status 200. */
export const graphqlRoute: Route = { name: "POST /graphql", pattern: "POST /api/graphql", handle: answerQuery };

const graphqlRequest = z.object({ query: z.string(), variables: z.record(z.string(), z.unknown()).default({}) });

async function answerQuery(call: Call): Promise<Reply> {
  const root = graphRoot(call.site, authoriseToken(call));
  const { query, variables } = parsed(graphqlRequest, call.body);
  const { parse, valueFromASTUntyped, Kind } = await import("graphql");

  async function select(value: unknown, selections: SelectionSetNode | undefined): Promise<unknown> {
    if (!selections || value === null) return value;
    if (Array.isArray(value)) return Promise.all(value.map((item) => select(item, selections)));
    const source = value as Record<string, unknown>;
    const result: Record<string, unknown> = {};
    for (const selection of selections.selections) {
      if (selection.kind === Kind.FRAGMENT_SPREAD) throw new Error("The stand-in knows no named fragments.");
      if (selection.kind === Kind.FIELD) {
        result[(selection.alias ?? selection.name).value] = await select(
          await resolve(source, selection),
          selection.selectionSet,
        );
      } else if (selection.typeCondition?.name.value === source.__typename) {
        Object.assign(result, await select(source, selection.selectionSet));
      }
    }
    return result;
  }

  function resolve(source: Record<string, unknown>, { name, arguments: given = [] }: FieldNode): unknown {
    const field = source[name.value];
    if (field === undefined) throw new Error(`The stand-in has no field '${name.value}' here.`);
    if (typeof field !== "function") return field;
    return field(
      Object.fromEntries(
        given.map((argument) => [argument.name.value, valueFromASTUntyped(argument.value, variables)]),
      ),
    );
  }

  try {
    const operation = parse(query).definitions.find((definition) => definition.kind === Kind.OPERATION_DEFINITION);
    return { json: { data: await select(root, operation?.selectionSet) } };
  } catch (error) {
    const type =
      error instanceof Refusal ? ({ 403: "FORBIDDEN", 404: "NOT_FOUND" }[error.status] ?? "UNPROCESSABLE") : undefined;
    return { json: { data: null, errors: [{ type, message: messageOf(error) }] } };
  }
}
