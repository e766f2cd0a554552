import MarkdownIt from "markdown-it";
import { type DefaultTreeAdapterTypes, parseFragment } from "parse5";
import { type Content, Html, html } from "../../../src/dashboard/html.ts";

export const markdown = new MarkdownIt({ html: true, linkify: true });

/** Markdown as markup, with only plain elements and web links left in it. */
export function renderMarkdown(text: string, repositoryPage: string): Content {
  return parseFragment(markdown.render(text)).childNodes.map((node) => sanitise(node, repositoryPage));
}

const plainElements = new Set(
  "p br hr h1 h2 h3 h4 ul ol li blockquote pre code em strong b i s sub table thead tbody tr th td details summary".split(
    " ",
  ),
);

function sanitise(node: DefaultTreeAdapterTypes.ChildNode, linkBase: string | null): Content {
  if ("value" in node) return linkBase === null ? node.value : withReferences(node.value, linkBase);
  if (!("tagName" in node)) return null;
  const children = node.childNodes.map((child) =>
    sanitise(child, ["a", "code"].includes(node.tagName) ? null : linkBase),
  );
  const attribute = (wanted: string): string => node.attrs.find(({ name }) => name === wanted)?.value ?? "";
  if (node.tagName === "img") return `[image: ${attribute("alt")}]`;
  if (node.tagName === "a" && /^https?:/.test(attribute("href")))
    return html`<a href="${attribute("href")}">${children}</a>`;
  if (!plainElements.has(node.tagName)) return children;
  const end = ["br", "hr"].includes(node.tagName) ? "" : `</${node.tagName}>`;
  return [new Html(`<${node.tagName}>`), children, new Html(end)];
}

/** As on GitHub, `#12` and a commit's id become links. */
function withReferences(text: string, repositoryPage: string): Content {
  return text.split(/(\B#\d+\b|\b[0-9a-f]{40}\b)/).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith("#")) return html`<a href="${repositoryPage}/issues/${part.slice(1)}">${part}</a>`;
    return html`<a href="${repositoryPage}/commit/${part}"><code>${part.slice(0, 7)}</code></a>`;
  });
}
