// Filters an OpenAPI description down to what validation needs, and turns its `nullable` into JSON Schema.
import { json } from "node:stream/consumers";

const prose = ["description", "summary", "title", "example", "examples", "externalDocs", "discriminator", "default"];
const unchecked = ["nullable", "format", "deprecated", "readOnly"];
const shared = new Map();

function extract(value, key) {
  if (Array.isArray(value)) return value.map((item) => extract(item));
  if (value === null || typeof value !== "object") return value;
  // These objects' keys are names, and `description` is a common one.
  if (["properties", "schemas", "responses", "parameters"].includes(key)) {
    return Object.fromEntries(Object.entries(value).map(([name, child]) => [name, extract(child)]));
  }
  const kept = Object.entries(value).filter(([name]) => !prose.includes(name) && !unchecked.includes(name));
  const result = Object.fromEntries(kept.map(([name, child]) => [name, extract(child, name)]));
  const schema = result.properties ? share(result) : result;
  return value.nullable === true ? { anyOf: [{ type: "null" }, schema] } : schema;
}

// Users and repositories are spelt out hundreds of times, and each copy would be compiled anew.
function share(schema) {
  const text = JSON.stringify(schema);
  if (!shared.has(text)) shared.set(text, `shared-${shared.size}`);
  return { $ref: `#/components/schemas/${shared.get(text)}` };
}

const document = extract(await json(process.stdin));
for (const [text, name] of shared) document.components.schemas[name] = JSON.parse(text);
process.stdout.write(JSON.stringify(document));
