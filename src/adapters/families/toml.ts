/** A tool's settings as TOML. A library's parser would come with its writer, and every run loads the adapters. */
export function toml(table: object, prefix: string = ""): string {
  return Object.entries(table)
    .map(([name, value]) => {
      const key = prefix + JSON.stringify(name);
      return typeof value === "object" && !Array.isArray(value)
        ? toml(value, `${key}.`)
        : `${key} = ${inline(value)}\n`;
    })
    .join("");
}

/** JSON's strings, numbers and booleans are TOML's too. */
function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const fields = Object.entries(value).map(([name, field]) => `${JSON.stringify(name)} = ${inline(field)}`);
  return `{ ${fields.join(", ")} }`;
}
