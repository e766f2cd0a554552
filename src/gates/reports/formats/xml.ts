import { XMLParser } from "fast-xml-parser";

/** Each element is a list, and each attribute has `@` before its name. Text still needs `decodeEntities`. */
export function parseXml(text: string): unknown {
  return parser.parse(text);
}

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: "@",
  parseTagValue: false,
  // Entities are decoded below: the parser would expand those that the document defines, and gives up on a long report.
  processEntities: false,
  stopNodes: ["*.system-out", "*.system-err", "*.StdOut", "*.StdErr"],
  isArray: (_name: string, _path: unknown, _isLeaf: boolean, isAttribute: boolean): boolean => !isAttribute,
});

const entities = new Map(Object.entries({ lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" }));

export function decodeEntities(text: string): string {
  return text.replace(/&(?:#(\d{1,6}|x[0-9a-f]{1,5})|(\w+));/gi, (entity, code?: string, name?: string) =>
    code ? String.fromCodePoint(Number(`0${code}`)) : (entities.get(name ?? "") ?? entity),
  );
}
