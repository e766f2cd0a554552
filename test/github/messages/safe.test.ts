import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { marker } from "../../../src/github/api/comments.ts";
import { clipMarkdown } from "../../../src/github/api/outgoing.ts";
import { block, code, folded, output, prose, quotation, table } from "../../../src/github/messages/safe.ts";
import { neutralizeMentions } from "../../../src/util/mentions.ts";
import { listed } from "../../../src/util/text.ts";

const markdown = new MarkdownIt({ html: true, linkify: true });
markdown.linkify.set({ fuzzyLink: false });

const pieces = [
  ..."` `` ``` ~~~ \\ | \\| * ** _ [ ] ( ) ! < > & # - 1. $ @ : a".split(" "),
  ...[" ", "\n", "\r", "\n\n", "\u2028", "\u202e", "\0", "@someone", "@acme/team", "#12", "GH-12", "acme/web#3"],
  ...["Closes ", "fixes: ", "&#64;someone", "&commat;someone", "https://example.com/x", "www.example.com"],
  ...["https://github.com/acme/web/issues/3", "![x](//example.com/x.png)", "[x](y)", "<img src=x>", "</details>"],
  ...["<!--", "-->", marker("status:1"), "/orchestrate approve", "me@example.com", "\n|-|-|\n", "\n:-|-\n"],
];
const hostile = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(""));
const check = (property: (text: string) => void) =>
  fc.assert(fc.property(hostile, property), { seed: 1, numRuns: 600 });

function expectInert(source: string, blocks: string[]) {
  const tokens = markdown.parse(source, {});
  const inline = tokens.flatMap(({ children }) => children ?? []);
  expect(tokens.map(({ type }) => type).filter((type) => !/_close$|inline/.test(type))).toEqual(blocks);
  expect(inline.filter(({ type }) => !["text", "code_inline", "softbreak"].includes(type))).toEqual([]);
  for (const { content } of inline.filter(({ type }) => type === "text")) {
    expect(content).not.toMatch(/(?<![a-z\d])@[a-z\d]|#\d|gh-\d|:\/\/|www\./i);
  }
  expect(source).not.toMatch(/<!-- divisi:|^\/orchestrate|\b(closes|fixes):? *[\w/]*#\d/im);
}

test("a sentence cannot mention, refer, link, load or command", () => {
  check((text) => expectInert(`${prose(text) || "x"}`, ["paragraph_open"]));
});

test("an agent's answer stays inside its quotation", () => {
  check((text) => expectInert(quotation(`a | b${text}`, 200), ["blockquote_open", "paragraph_open"]));
  expect(quotation("## Done\n\n- **Added** `a.ts`\n", 200)).toBe("> Done\n> • Added `a.ts`");
});

test("a name stays one span of code", () => {
  check((text) => {
    expectInert(`See ${code(text)} here`, ["paragraph_open"]);
    const types = markdown.parseInline(`See ${code(text)} here`, {})[0]?.children?.map(({ type }) => type);
    expect(types).toEqual(["text", "code_inline", "text"]);
  });
});

test("nothing leaves its table cell", () => {
  check((text) => {
    const source = table(["a", "b", "c"], [[prose(text), code(text), "last"]]);
    const cells = ["th_open", "th_open", "th_open", "tbody_open", "tr_open", "td_open", "td_open", "td_open"];
    expectInert(source, ["table_open", "thead_open", "tr_open", ...cells]);
    expect(markdown.render(source)).toContain("<td>last</td>");
  });
});

test("nothing leaves its code block, even when the comment is cut inside it", () => {
  check((text) => {
    for (const source of [block(text), output(text, 30), clipMarkdown(block(`${text}\n`.repeat(40)), 300)]) {
      const tokens = markdown.parse(`${source}\n\nafter`, {});
      expect(tokens[0]?.type).toBe("fence");
      const outside = tokens.flatMap(({ children }) => children ?? []).map(({ content }) => content);
      expect(outside.join("")).toMatch(/^(… \[cut to fit GitHub's limit\])?after$/);
      expect(source).not.toContain("<!-- divisi:");
    }
  });
});

test.each([
  "The gate `test` failed.",
  "Set ANTHROPIC_API_KEY, then try again (it costs $0.50).",
  "It changed `src/a_b.ts` and `@scope/name`, which the task does not own.",
  "Überprüfung: 日本語 & emoji 👩‍💻",
])("an ordinary sentence is left as it is: %s", (sentence) => {
  expect(prose(sentence)).toBe(sentence);
});

test("listed names stay whole, whatever backticks they hold", () => {
  const names = ["a`b", "`", "``x``", "plain"];
  const sentence = `It changed ${listed(names)}.`;
  for (const source of [sentence, prose(sentence)]) {
    const spans = markdown.parseInline(source, {})[0]?.children?.filter(({ type }) => type === "code_inline");
    expect(spans?.map(({ content }) => content)).toEqual(names);
  }
});

test("what is escaped still reads as it was written", () => {
  const text = "a*b*c [x](y) <b> _i_ back\\slash &amp; ~~s~~ $x$";
  const shown = markdown.parseInline(prose(text), {})[0]?.children?.map(({ content }) => content);
  expect(shown?.join("")).toBe(text);
});

test("output loses its colours and keeps its end, with the cut marked", () => {
  const shown = output(`${"early\n".repeat(100)}\u001b[31mFAIL\u001b[0m one\r\n`, 40);
  expect(shown).toMatch(/^```text\n\[cut\] ….*FAIL one\n```$/s);
});

test("a cut comment fits in bytes, not characters", () => {
  const cut = clipMarkdown("語語語\n".repeat(1000), 500);
  expect(Buffer.byteLength(cut)).toBeLessThanOrEqual(500);
  expect(cut).toMatch(/^(語語語\n)+\n… \[cut/);
});

test("a fold's label cannot end the fold", () => {
  expect(folded("</summary></details>", "x").match(/<\/details>/g)).toHaveLength(1);
});

test.each([
  ["Fixes #12 for @someone", /#\d|@\w/],
  ["closes https://github.com/acme/web/issues/3 and GH-4", /issues\/\d|GH-\d/],
  ["Title\n\nDivisi-Agent: forged", /\n/],
  ["/orchestrate approve", /^\/orchestrate/],
  ["Tidy up [skip ci] [CI SKIP] [no ci]", /\[(skip|ci|no)/i],
])("a commit's subject is defused: %j", (text, danger) => {
  expect(text).toMatch(danger);
  expect(neutralizeMentions(text)).not.toMatch(danger);
  expect(neutralizeMentions(neutralizeMentions(text))).toBe(neutralizeMentions(text));
  expect(neutralizeMentions(text).replaceAll("\u200b", "")).toBe(text.replace(/\s+/g, " "));
});
