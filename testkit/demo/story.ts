import type { Script } from "../script.ts";

/** The demo's repository, its issue, and what the scripted agent does about it. */
export const story = {
  repository: "acme/blog",
  files: {
    "README.md": "# Blog\n\nHelpers for articles.\n",
    "package.json": '{ "name": "blog", "type": "module", "private": true }\n',
    ".github/divisi.yml": "gates:\n  test: node --test\n",
    "src/words.js": "export const words = (text) => text.split(/\\s+/).filter(Boolean);\n",
    "test/words.test.js": testFile("words", "words", 'words(" a  b ")', '["a", "b"]'),
  },
  title: "Give each article a slug and a reading time",
  body: [
    "Articles need two more helpers, both described in the README:",
    "",
    '- `slug(title)` for addresses: "Crème brûlée" becomes `creme-brulee`.',
    "- `readingTime(text)` in whole minutes, at 200 words a minute.",
  ].join("\n"),
  /** How many attempts each task should take to land. */
  attempts: { slug: 2, "reading-time": 1, readme: 1 },
};

export function scriptStory(agent: Script): void {
  agent.proposes([
    { id: "slug", title: "Add slug()", files: ["src/slug.js", "test/slug.test.js"] },
    { id: "reading-time", title: "Add readingTime()", files: ["src/reading-time.js", "test/reading-time.test.js"] },
    { id: "readme", title: "Describe the new helpers", files: ["README.md"], needs: ["slug", "reading-time"] },
  ]);

  const slugWith = (preparation: string): Record<string, string> => ({
    "src/slug.js": `export const slug = (title) =>\n  title${preparation}.toLowerCase().replace(/[^a-z0-9]+/g, "-");\n`,
    "test/slug.test.js": testFile("slug", "slug", 'slug("Crème brûlée")', '"creme-brulee"'),
  });
  agent
    .on("slug")
    .does({ files: slugWith(""), say: "Added slug(). All tests pass." })
    .does({ files: slugWith('.normalize("NFD").replace(/\\p{M}/gu, "")'), say: "slug() now strips accents first." });

  agent.on("reading-time").does({
    files: {
      "src/reading-time.js":
        'import { words } from "./words.js";\n\nexport const readingTime = (text) => Math.ceil(words(text).length / 200);\n',
      "test/reading-time.test.js": testFile("readingTime", "reading-time", 'readingTime("word ".repeat(450))', "3"),
    },
    say: "Added readingTime(), which rounds up.",
  });

  const helpers =
    "- `slug(title)` gives the title as part of an address.\n- `readingTime(text)` gives whole minutes.\n";
  agent
    .on("readme")
    .does({ files: { "README.md": `${story.files["README.md"]}\n${helpers}` }, say: "Described both helpers." });
}

function testFile(name: string, file: string, call: string, expected: string): string {
  return `import assert from "node:assert/strict";
import test from "node:test";
import { ${name} } from "../src/${file}.js";

test("${name}", () => assert.deepEqual(${call}, ${expected}));
`;
}
