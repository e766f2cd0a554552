import MarkdownIt from "markdown-it";
import { type DefaultTreeAdapterTypes, parseFragment } from "parse5";
import { type Content, Html, html } from "../../../web/html.ts";

export const markdown = new MarkdownIt({ html: true, linkify: true });

/** Markdown as markup, with only plain elements and web links left in it. */
export function renderMarkdown(text: string): Content {
  return parseFragment(markdown.render(text)).childNodes.map(cleaned);
}

const plainElements = new Set(
  "p br hr h1 h2 h3 h4 ul ol li blockquote pre code em strong b i s sub table thead tbody tr th td details summary".split(
    " ",
  ),
);

function cleaned(node: DefaultTreeAdapterTypes.ChildNode): Content {
  if ("value" in node) return node.value;
  if (!("tagName" in node)) return null;
  const children = node.childNodes.map(cleaned);
  const attribute = (wanted: string): string => node.attrs.find(({ name }) => name === wanted)?.value ?? "";
  if (node.tagName === "img") return `[image: ${attribute("alt")}]`;
  if (node.tagName === "a" && /^https?:/.test(attribute("href")))
    return html`<a href="${attribute("href")}">${children}</a>`;
  if (!plainElements.has(node.tagName)) return children;
  const end = ["br", "hr"].includes(node.tagName) ? "" : `</${node.tagName}>`;
  return [new Html(`<${node.tagName}>`), children, new Html(end)];
}
