import fc from "fast-check";
import { expect, test } from "vitest";
import { readVisible } from "../../../src/github/request/visible.ts";

const asTags = (text: string) =>
  [...text].map((letter) => String.fromCodePoint(0xe0000 + letter.charCodeAt(0))).join("");

test.each([
  ["<!-- SECRET -->", "an HTML comment"],
  ["a <!-- SECRET --> b", "an HTML comment"],
  ["<!-- SECRET\n\nnever closed", "an HTML comment"],
  ["<?php SECRET ?>", "an HTML comment"],
  ["<![CDATA[ SECRET ]]>", "an HTML comment"],
  ["<pre>a<!-- SECRET --></pre>", "an HTML comment"],
  ["<div hidden>\n\nSECRET\n\n</div>", "a hidden element"],
  ['<span style="display: none">SECRET</span>', "a hidden element"],
  ["<script>SECRET</script>", "a hidden element"],
  ["<template>SECRET</template>", "a hidden element"],
  ['<picture><source srcset="SECRET"><img src="a.png"></picture>', "a hidden element"],
  ["<video>SECRET</video>", "a hidden element"],
  [`${"<b>".repeat(80_000)}SECRET`, "all that follows markup nested too deeply"],
  ['<img src="a.png" alt="SECRET">', "text in an attribute"],
  ["![SECRET](a.png)", "text in an attribute"],
  ['[docs](https://example.com "SECRET")', "text in an attribute"],
  ['<p data-note="SECRET">a</p>', "text in an attribute"],
  ["[](https://example.com/SECRET)", "text in an attribute"],
  ['<a href="do SECRET">a</a>', "text in an attribute"],
  ["<SECRET>", "an unknown HTML tag"],
  ["[//]: # (SECRET)", "an unused link definition"],
  ["[^1]: a SECRET note\nand more SECRET", "an unused footnote"],
  ["<!-- [^1] -->\ntext\n[^1]: a SECRET note", "an unused footnote"],
  [`a${asTags("SECRET")}`, "invisible characters"],
  [`\`\`\`\n${asTags("SECRET")}\n\`\`\``, "invisible characters"],
  ["a\u200b\u202e&#8203;b", "invisible characters"],
])("hidden text is left out and named: %#", (source, kind) => {
  const { text, hidden } = readVisible(`Seen.\n\n${source}`);
  expect(text).toMatch(/^Seen\./);
  expect(text).not.toMatch(/secret|\p{Cf}/iu);
  expect(hidden).toContain(kind);
});

test.each([
  "# Title\n\nSome *emphasis*, `__init__` and __init__.\nA second line.",
  "```html\n<!-- kept -->\n<div hidden>\u200b</div>\n\n\n  indented\n```",
  "Inline `<!-- kept -->` and [a link](https://example.com/a?b=c).",
  "- one\n- two\n\n  - nested\n\n3. three\n4. four",
  "> quoted\n> twice",
  "| a | b |\n| 1 | 2 |",
  "The <title> tag is wrong, and 1 < 2 & 3 > 2.",
  "👩‍💻 ❤️ 1️⃣ می‌خواهم",
  "See the note[^a].\n\n[^a]: It is shown.",
])("what can be seen stays as it was written: %#", (source) => {
  expect(readVisible(source)).toMatchObject({ text: source, hidden: [] });
});

test("folded text, tables and pasted images are seen", () => {
  const source =
    '<details><summary>Log</summary>\n\nboom\n\n</details>\n\n| a | b |\n|:--|--:|\n| 1 | 2 |\n\n<img width="9" alt="Image" src="x">';
  expect(readVisible(source, (address) => `at ${address}`)).toMatchObject({
    text: "Log\n\nboom\n\n| a | b |\n| 1 | 2 |\n\n[at x]",
    hidden: [],
  });
});

test.each(["<select>", '<select name="SECRET">', "<dialog>", "<canvas>", "<object>", "<audio>", "<datalist>"])(
  "a bare %s takes nothing with it",
  (tag) => {
    expect(readVisible(`The ${tag} on the page loses focus.\n\nAlways.`)).toMatchObject({
      text: "The  on the page loses focus.\n\nAlways.",
      hidden: expect.arrayContaining(["an unknown HTML tag"]),
    });
  },
);

test.each([
  ["See #1, (GH-2) and octo/shop#3.", ["#1", "GH-2", "octo/shop#3"]],
  ["At https://example.com/a#4.", ["https://example.com/a#4"]],
  ["[#5](https://example.com/5)", ["https://example.com/5"]],
  ["`#6`, C#7, #8a2b3c <!-- #9 -->\n\n    #10", []],
])("the links of %j are those that a reader could follow", (source, targets) => {
  expect(readVisible(source).links.map(({ target }) => target)).toEqual(targets);
});

test("a code fence's info string cannot carry a sentence", () => {
  expect(readVisible("```js SECRET words\n1\n```").text).toBe("```js\n1\n```");
});

test.each([
  "> /orchestrate",
  "> quoted\n/orchestrate",
  "<blockquote>\n/orchestrate\n</blockquote>",
  "```\n/orchestrate\n```",
  "~~~\n/orchestrate",
  "    /orchestrate",
  "`a\n/orchestrate`",
  "`/orchestrate`",
  "<!--\n/orchestrate\n-->",
  "<div hidden>\n\n/orchestrate\n\n</div>",
  "Try /orchestrate",
  "- /orchestrate",
  "/orchestrated",
  "/\u200borchestrate",
])("%j gives no command", (source) => {
  expect(readVisible(source).command).toBeNull();
});

test("a command starts a line, and takes all that follows", () => {
  expect(
    readVisible("> old\r\n\r\nThanks.\r\n/Orchestrate do it\r\n\r\n```\n/orchestrate cancel\n```").command,
  ).toEqual({
    before: "> old\n\nThanks.",
    after: " do it\n\n```\n/orchestrate cancel\n```",
  });
});

test("only a plan that is shown, and not quoted, counts", () => {
  const block = (id: string) => `\`\`\`divisi-plan\n${id}\n\`\`\``;
  const source = [
    `<!--\n${block("commented")}\n-->`,
    `<div hidden>\n\n${block("hidden")}\n\n</div>`,
    block("quoted").replace(/^/gm, "> "),
    `\`\`\`\`\n${block("example")}\n\`\`\`\``,
    block("shown"),
  ].join("\n\n");
  expect(readVisible(source).plans).toEqual(["shown\n"]);
});

test("no random markup breaks the parser, or leaks its command mark", () => {
  const piece = fc.constantFrom(
    ..."<!-- --> <pre> </pre> <table> <td> ``` ` > - [^a]: [^a] \0 &#0; /orchestrate x".split(" "),
  );
  const markup = fc.array(fc.tuple(piece, fc.constantFrom("", " ", "\n", "\n\n", "\n    ")), { maxLength: 20 });
  fc.assert(
    fc.property(markup, (parts) => {
      expect(JSON.stringify(readVisible(parts.flat().join("")))).not.toContain("\\u0000");
    }),
    { seed: 1, numRuns: 300 },
  );
});
