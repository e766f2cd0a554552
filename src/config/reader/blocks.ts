// Finds YAML and JSON in a model's answer. A Markdown parser would not do: they need not be fenced, and bare YAML is Markdown too.

export interface Block {
  text: string;
  /** Its first line, and the line after it. */
  start: number;
  next: number;
}

const fenceLine = /^(\s*)(`{3,}|~{3,}(?!~))([^`]*)$/;

export function fenceAt(lines: string[], start: number): Block | null {
  const [, indent = "", marks] = fenceLine.exec(lines[start] ?? "") ?? [];
  if (!marks) return null;
  // Fences inside a description are indented further.
  const end = findFrom(lines, start + 1, (line) => {
    const [, innerIndent = "", innerMarks = "", info = ""] = fenceLine.exec(line) ?? [];
    return innerMarks.startsWith(marks) && info.trim() === "" && innerIndent.length <= indent.length + 2;
  });
  return { text: lines.slice(start + 1, end).join("\n"), start, next: end + 1 };
}

export function jsonAt(lines: string[], start: number): Block | null {
  const first = lines[start] ?? "";
  const opensLine = /^\s*(\{\s*("|$)|\[\s*(\{|$))/.test(first);
  const column = opensLine ? first.search(/\S/) : first.search(/\{ ?(["']?tasks["']? ?:|$)/i);
  if (column < 0) return null;
  let depth = 0;
  let end = start;
  for (; end < lines.length && !fenceLine.test(lines[end] ?? ""); end++) {
    const line = end === start ? first.slice(column) : (lines[end] ?? "");
    for (const { 0: token, index } of line.matchAll(/"(?:[^"\\]|\\.)*"?|[[\]{}]/g)) {
      if (token.startsWith('"')) continue;
      depth += "[{".includes(token) ? 1 : -1;
      if (depth > 0) continue;
      const before = end === start ? [] : [first.slice(column), ...lines.slice(start + 1, end)];
      return { text: [...before, line.slice(0, index + 1)].join("\n"), start, next: end + 1 };
    }
  }
  return { text: [first.slice(column), ...lines.slice(start + 1, end)].join("\n"), start, next: end };
}

/** A key in lower case counts as YAML, and `Note:` as prose. */
const keyLine = /^["']?[a-z_.$][\w-]*["']?:(\s|$)/;

const answerKey = /^(title|notes|shared|criteria|question|answer):(\s|$)/;

export function yamlAt(lines: string[], start: number): Block | null {
  const first = lines[start] ?? "";
  const opens =
    /^\s*(["']?tasks["']?|- id):(\s|$)/i.test(first) || answerKey.test(first) || (start === 0 && keyLine.test(first));
  if (!opens) return null;
  const indent = first.search(/\S/);
  const end = findFrom(lines, start + 1, (line, index) => {
    const rest = line.trimStart();
    if (rest === "" || line.length - rest.length > indent || /^[#\]}]/.test(rest) || keyLine.test(rest)) return false;
    // After a gap, a bullet with no key is prose.
    const isItem = /^-(\s|$)/.test(rest) && (lines[index - 1]?.trim() !== "" || /^-\s*($|[{&*]|\S+:(\s|$))/.test(rest));
    return !isItem;
  });
  return { text: `${lines.slice(start, end).join("\n")}\n`, start, next: end };
}

/** The index of the first such line, or the number of lines. */
function findFrom(lines: string[], start: number, test: (line: string, index: number) => boolean): number {
  let index = start;
  while (index < lines.length && !test(lines[index] ?? "", index)) index++;
  return index;
}
