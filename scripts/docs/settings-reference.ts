import { itemShape, type Shape } from "../../src/config/reader/shape.ts";

/** A Markdown table of a file's keys. The keys beneath those in `folded` are left out. */
export function referenceTable(shape: Shape, folded: string[] = []): string {
  return ["| Key | Value | Meaning |", "|---|---|---|", ...tableRows(shape, "", folded)].join("\n");
}

function tableRows(shape: Shape, path: string, folded: string[]): string[] {
  if (folded.includes(path)) return [];
  if (shape.type === "array")
    return tableRows(itemShape(shape), path + (shape.form === "named" ? ".NAME" : "[]"), folded);
  return Object.entries(shape.properties ?? {}).flatMap(([name, member]) => {
    const key = path === "" ? name : `${path}.${name}`;
    const kind = describeType(member) + (shape.required?.includes(name) ? "; required" : "");
    return [`| \`${key}\` | ${kind} | ${member.description ?? ""} |`, ...tableRows(member, key, folded)];
  });
}

function describeType(shape: Shape): string {
  if (shape.enum) return shape.enum.map((choice) => `\`${choice}\``).join(", ");
  if (shape.form === "money") return "dollars";
  if (shape.form === "duration" || shape.form === "command") return shape.form;
  if (shape.type === "array")
    return `${shape.form === "named" ? "by name" : "list"}: ${describeType(itemShape(shape))}`;
  if (shape.type === "object") return shape.shorthand ? `map, or its \`${shape.shorthand}\` alone` : "map";
  if (shape.type === "boolean") return "`true`, `false`";
  if (shape.type === "string") return "text";
  return shape.type ? `number from ${shape.minimum}` : "anything";
}
