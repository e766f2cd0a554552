import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { packageRoot } from "../src/util/package.ts";

const manual = readdirSync(join(packageRoot, "docs"))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);
const tokensOf = (page: string) => new MarkdownIt().parse(readFileSync(join(packageRoot, page), "utf8"), {});
const inlinesOf = (page: string) => tokensOf(page).flatMap(({ children }) => children ?? []);

function linksIn(page: string) {
  return inlinesOf(page)
    .flatMap((token) => token.attrGet("href") ?? token.attrGet("src") ?? [])
    .map(String)
    .filter((link) => !URL.canParse(link));
}

/** As GitHub makes them from the headings. */
function anchorsOf(page: string) {
  return tokensOf(page)
    .filter((_, index, tokens) => tokens[index - 1]?.type === "heading_open")
    .map(({ content }) => content.toLowerCase().replace(/[^\w -]/g, ""))
    .map((heading) => heading.replaceAll(" ", "-"));
}

function resolves(page: string, link: string) {
  const [file, anchor] = link.split("#");
  const target = file ? join(dirname(page), file) : page;
  return existsSync(join(packageRoot, target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test.each(["README.md", ...manual])("the links in %s, and the source files that it names, exist", (page) => {
  const named = inlinesOf(page)
    .filter(
      ({ type, content }) => type === "code_inline" && /^(src|test|bench|scripts|\.ci)\/[a-z\d/.-]+$/.test(content),
    )
    .map(({ content }) => content);

  expect(linksIn(page).filter((link) => !resolves(page, link))).toEqual([]);
  expect(named.filter((path) => !existsSync(join(packageRoot, path)))).toEqual([]);
});

test("the README lists every page", () => {
  expect(linksIn("README.md")).toEqual(expect.arrayContaining(manual));
});
