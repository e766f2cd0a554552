import { type DefaultTreeAdapterTypes, html } from "parse5";
import { fenced } from "../../text.ts";
import { withoutInvisible, withoutSmuggled } from "./characters.ts";
import { parseMarkdown } from "./markdown.ts";

/** What a reader sees of an issue or a comment. */
export interface Visible {
  /** As Markdown, without its plans. */
  text: string;
  /** The text around the first `/orchestrate` that starts a line, outside quotes and code. */
  command: { before: string; after: string } | null;
  /** The content of each `divisi-plan` block outside quotes. */
  plans: string[];
  /** The kinds of thing that were left out, such as "an HTML comment". */
  hidden: string[];
}

/** `nameImage` gives the words that stand for the image at an address. */
export function readVisible(source: string, nameImage: (address: string) => string = () => "image"): Visible {
  const { nodes, isCut, definitions, footnotes } = parseMarkdown(source);
  const reading: Reading = { nameImage, plans: [], hidden: new Set(), addresses: new Set() };
  const parts = [flow(nodes, { ...reading, isQuoted: false })];
  for (const [name, note] of footnotes) {
    if (!parts[0]?.includes(`[^${name}]`)) reading.hidden.add("an unused footnote");
    else parts.push(`[^${name}]: ${flow(parseMarkdown(note).nodes, { ...reading, isQuoted: true })}`);
  }
  if (isCut) reading.hidden.add("all that follows markup nested too deeply");
  if (definitions.some((address) => !reading.addresses.has(address))) reading.hidden.add("an unused link definition");

  const marked = parts.join("\n\n");
  const at = `\n${marked}`.indexOf(`\n${MARK}`);
  const plain = (text: string): string => text.replaceAll(MARK, "");
  return {
    text: plain(marked),
    command:
      at < 0
        ? null
        : { before: plain(marked.slice(0, at)).trim(), after: plain(marked.slice(at)).slice("/orchestrate".length) },
    plans: reading.plans,
    hidden: [...reading.hidden],
  };
}

type Node = DefaultTreeAdapterTypes.ChildNode;
type Element = DefaultTreeAdapterTypes.Element;

interface Reading {
  nameImage(address: string): string;
  plans: string[];
  hidden: Set<string>;
  addresses: Set<string>;
}

type Scope = Reading & { isQuoted: boolean };

/** Stands before each `/orchestrate` that may be a command. Neither parser lets this character through. */
const MARK = "\0";

const words = (list: string): Set<string> => new Set(list.split(" "));
const blocks = words("p div h1 h2 h3 h4 h5 h6 ul ol li dl dt dd blockquote pre hr table details summary section");
const unseen = words(
  "script style template noscript noembed noframes iframe object embed svg math canvas video audio source track " +
    "select datalist textarea title xmp dialog rp meta link",
);
const inlines = words("abbr del ins kbd mark picture q samp time");
const layout = words("href src width height align valign class start open lang colspan rowspan border dir target rel");

/** Nodes side by side: runs of text, and blocks with an empty line between them. */
function flow(nodes: Node[], scope: Scope): string {
  const parts: string[] = [];
  let run = "";
  for (const node of nodes) {
    if ("tagName" in node && blocks.has(node.tagName)) {
      parts.push(run.trim(), shown(node, scope));
      run = "";
    } else run += shown(node, scope);
  }
  return parts.length === 0 ? run : [...parts, run.trim()].filter(Boolean).join("\n\n");
}

function shown(node: Node, scope: Scope): string {
  if ("value" in node) return prose(node.value, scope);
  if (!isSeen(node, scope)) return "";
  const { tagName: tag, childNodes } = node;
  const inner = { ...scope, isQuoted: scope.isQuoted || tag === "blockquote" };
  const content = (): string => flow(childNodes, inner).trim();
  if (/^h[1-6]$/.test(tag)) return `${"#".repeat(Number(tag[1]))} ${content()}`;
  switch (tag) {
    case "pre":
      return codeBlock(node, inner);
    case "code":
      return inlineCode(verbatim(childNodes, inner));
    case "blockquote":
      return content().replace(/^/gm, "> ");
    case "ul":
    case "ol":
      return list(node, inner);
    case "thead":
    case "tbody":
    case "table":
      return lines(childNodes, inner).join("\n");
    case "tr":
      return `| ${childNodes.flatMap((cell) => ("value" in cell ? [] : [shown(cell, inner).trim()])).join(" | ")} |`;
    case "a":
      return link(content(), attribute(node, "href"), scope);
    case "img":
      scope.addresses.add(attribute(node, "src"));
      return `[${scope.nameImage(attribute(node, "src"))}]`;
    case "br":
      return "\n";
    case "hr":
      return "---";
    default:
      return blocks.has(tag) ? content() : flow(childNodes, inner);
  }
}

/** Also notes whatever of the node is not seen. */
function isSeen(node: Node, { hidden }: Scope): node is Element {
  if (!("tagName" in node)) {
    hidden.add("an HTML comment");
    return false;
  }
  const { tagName, attrs } = node;
  const isStyledAway = /display\s*:\s*none|visibility\s*:\s*hidden|(?:font-size|opacity)\s*:\s*0(?![.\d])/i;
  const isHidden = attrs.some(
    ({ name, value }) => name === "hidden" || name === "aria-hidden" || (name === "style" && isStyledAway.test(value)),
  );
  if (isHidden || unseen.has(tagName)) {
    hidden.add("a hidden element");
    return false;
  }
  // GitHub writes these itself, for a pasted image and for a table's columns.
  const isRoutine = (value: string): boolean => /^(?:image|screenshot[\w .:-]{0,40}|text-align:\w+|)$/i.test(value);
  if (attrs.some(({ name, value }) => !layout.has(name) && !isRoutine(value))) hidden.add("text in an attribute");
  if (html.getTagID(tagName) === html.TAG_ID.UNKNOWN && !inlines.has(tagName)) hidden.add("an unknown HTML tag");
  return true;
}

function prose(text: string, scope: Scope): string {
  // Commands are marked first, so that leaving a character out cannot make one.
  return text
    .split(/(\/orchestrate(?=\s|$))/i)
    .map((part, index) =>
      index % 2 === 0 ? sifted(part, withoutInvisible, scope) : scope.isQuoted ? part : MARK + part,
    )
    .join("");
}

function sifted(text: string, sift: (text: string) => string, { hidden }: Scope): string {
  const left = sift(text);
  if (left !== text) hidden.add("invisible characters");
  return left;
}

function verbatim(nodes: Node[], scope: Scope): string {
  const textOf = (node: Node): string => {
    if ("value" in node) return sifted(node.value, withoutSmuggled, scope);
    return isSeen(node, scope) ? verbatim(node.childNodes, scope) : "";
  };
  return nodes.map(textOf).join("");
}

function codeBlock(pre: Element, scope: Scope): string {
  const [first] = pre.childNodes;
  const named = first && "tagName" in first ? attribute(first, "class") : "";
  const language = /^language-([\w+#.-]{1,20})$/.exec(named)?.[1] ?? "";
  const code = verbatim(pre.childNodes, scope);
  if (language.toLowerCase() !== "divisi-plan" || scope.isQuoted) return fenced(code, language);
  scope.plans.push(code);
  return "";
}

function inlineCode(code: string): string {
  const ticks = "`".repeat((code.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0) + 1);
  return ticks.length > 1 ? `${ticks} ${code} ${ticks}` : `\`${code}\``;
}

function list(node: Element, scope: Scope): string {
  const start = Number.parseInt(attribute(node, "start"), 10) || 1;
  return lines(node.childNodes, scope)
    .map((item, index) => {
      const bullet = node.tagName === "ol" ? `${start + index}. ` : "- ";
      return bullet + item.replace(/\n(?=.)/g, `\n${" ".repeat(bullet.length)}`);
    })
    .join("\n");
}

function lines(nodes: Node[], scope: Scope): string[] {
  return nodes.map((node) => shown(node, scope).trim()).filter(Boolean);
}

/** Pointing at a link shows its address, so that is kept, unless there is nothing to point at. */
function link(text: string, address: string, scope: Scope): string {
  scope.addresses.add(address);
  if (address === "" || address === text) return text;
  if (text !== "" && /^[\x21-\x7e]{1,300}$/.test(address)) return `[${text}](${address})`;
  scope.hidden.add("text in an attribute");
  return text;
}

function attribute({ attrs }: Element, name: string): string {
  return attrs.find((each) => each.name === name)?.value ?? "";
}
