import { itemShape, type Shape, toShape } from "../../src/config/reader/shape.ts";
import { operatorSchema } from "../../src/config/schemas/operator.ts";
import { planSchema } from "../../src/config/schemas/plan.ts";
import { repositorySchema } from "../../src/config/schemas/repository.ts";

/** The shape of each kind of file. Which names a plan may use makes no difference to its shape. */
export const fileShapes = {
  server: toShape(operatorSchema),
  divisi: toShape(repositorySchema),
  plan: toShape(planSchema({ gates: [], roles: [], agents: [], takenIds: [], findAgent: () => null })),
};

/** A JSON Schema for editors. It takes the short forms, but keys and choices only in their usual spelling. */
export function editorSchema(title: string, shape: Shape): object {
  const ignoredKeys = { "^(\\$schema$|x-|[._])": {} };
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title,
    ...section(shape),
    patternProperties: ignoredKeys,
  };
}

function forEditors(shape: Shape): object {
  const [first, ...others] = acceptedForms(shape);
  return { description: shape.description, ...(others.length > 0 ? { anyOf: [first, ...others] } : first) };
}

function acceptedForms(shape: Shape): object[] {
  const { type, form, minimum, maximum } = shape;
  if (form === "named") return [{ type: "object", additionalProperties: forEditors(itemShape(shape)) }];
  if (form === "duration") return [{ type, pattern: "^([0-9]*\\.?[0-9]+ *[A-Za-z]+ *)+$" }];
  if (type === "array") return [{ type, items: forEditors(itemShape(shape)) }, ...acceptedForms(itemShape(shape))];
  if (type === "object") {
    const short = shape.properties?.[shape.shorthand ?? ""];
    return [section(shape), ...(short ? acceptedForms(short) : [])];
  }
  if (type === "number" || type === "integer") {
    const pattern = form === "money" ? "^\\$? ?[0-9]*\\.?[0-9]+( ?USD)?$" : "^[0-9]+$";
    return [
      { type, minimum, maximum },
      { type: "string", pattern },
    ];
  }
  // YAML makes a number of `id: 1`.
  return type === "string" && !shape.enum ? [{ type }, { type: "number" }] : [{ type, enum: shape.enum }];
}

function section({ properties = {}, required }: Shape): object {
  return {
    type: "object",
    properties: Object.fromEntries(Object.entries(properties).map(([key, member]) => [key, forEditors(member)])),
    required,
    additionalProperties: false,
  };
}
