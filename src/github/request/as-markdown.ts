// Writes a tree of HTML as Markdown again, with only what a reader would see of it.

import type { DefaultTreeAdapterTypes } from "parse5";
import { fenced, inlineCode } from "../../util/text.ts";
import { withoutInvisible, withoutSmuggled } from "./characters.ts";
import { isSeen } from "./seen.ts";

type Node = DefaultTreeAdapterTypes.ChildNode;
type Element = DefaultTreeAdapterTypes.Element;

/** What is gathered on the way. */
export interface Reading {
  nameImage(address: string): string;
  plans: string[];
  hidden: Set<string>;
  addresses: Set<string>;
}

type Scope = Reading & { isQuoted: boolean };

/** Stands before each `/orchestrate` that may be a command. Neither parser lets this character through. */
export const mark = "\0";

const blocks = new Set(
  "p div h1 h2 h3 h4 h5 h6 ul ol li dl dt dd blockquote pre hr table details summary section".split(" "),
);

/** Nodes side by side: runs of text, and blocks with an empty line between them. */
export function asMarkdown(nodes: Node[], scope: Scope): string {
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
  if (!isSeen(node, scope.hidden)) return "";
  const { tagName: tag, childNodes } = node;
  const inner = { ...scope, isQuoted: scope.isQuoted || tag === "blockquote" };
  const content = (): string => asMarkdown(childNodes, inner).trim();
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
      return blocks.has(tag) ? content() : asMarkdown(childNodes, inner);
  }
}

function prose(text: string, scope: Scope): string {
  // Commands are marked first, so that leaving a character out cannot make one.
  return text
    .split(/(\/orchestrate(?=\s|$))/i)
    .map((part, index) =>
      index % 2 === 0 ? sifted(part, withoutInvisible, scope) : scope.isQuoted ? part : mark + part,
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
    return isSeen(node, scope.hidden) ? verbatim(node.childNodes, scope) : "";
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
