// Filters an OpenAPI description down to what validation needs, and turns its `nullable` into JSON Schema.
import { json } from "node:stream/consumers";

const prose = ["description", "summary", "title", "example", "examples", "externalDocs", "discriminator", "default"];

function extract(value, key) {
  if (Array.isArray(value)) return value.map((item) => extract(item));
  if (value === null || typeof value !== "object") return value;
  // These objects' keys are names, and `description` is a common one.
  const holdsNames = ["properties", "schemas", "responses", "parameters"].includes(key);
  const kept = Object.entries(value).filter(([name]) => holdsNames || !(prose.includes(name) || name === "nullable"));
  const result = Object.fromEntries(kept.map(([name, child]) => [name, extract(child, holdsNames ? undefined : name)]));
  return value.nullable === true ? { anyOf: [{ type: "null" }, result] } : result;
}

process.stdout.write(JSON.stringify(extract(await json(process.stdin))));
