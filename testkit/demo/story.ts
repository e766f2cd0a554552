import { shellWord } from "../../src/util/text.ts";
import { reviewAnswer, reviewerKey, type Script } from "../script.ts";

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
  attempts: { slug: 2, "reading-time": 1, readme: 1, "review-1": 1 },
};

const criteria = [
  "slug() turns any title into a clean part of an address",
  "readingTime() gives whole minutes, at 200 words a minute",
  "The README describes both helpers",
];

export function scriptStory(agent: Script): void {
  agent.proposes(
    [
      { id: "slug", title: "Add slug()", files: ["src/slug.js", "test/slug.test.js"] },
      { id: "reading-time", title: "Add readingTime()", files: ["src/reading-time.js", "test/reading-time.test.js"] },
      { id: "readme", title: "Describe the new helpers", files: ["README.md"], needs: ["slug", "reading-time"] },
    ],
    { criteria },
  );

  const withoutAccents = '.normalize("NFD").replace(/\\p{M}/gu, "")';
  const slugWith = (preparation: string, finish: string = ""): Record<string, string> => ({
    "src/slug.js": `export const slug = (title) =>\n  title${preparation}.toLowerCase().replace(/[^a-z0-9]+/g, "-")${finish};\n`,
    "test/slug.test.js": testFile("slug", "slug", 'slug("Crème brûlée")', '"creme-brulee"'),
  });
  agent
    .on("slug")
    .does({ files: slugWith(""), say: "Added slug(). All tests pass." })
    .does({ files: slugWith(withoutAccents), say: "slug() now strips accents first." });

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

  scriptReview(agent);
  const repaired = slugWith(withoutAccents, '.replace(/^-|-$/g, "")');
  repaired["test/slug.test.js"] += 'test("slug ends", () => assert.equal(slug("Hello, world!"), "hello-world"));\n';
  agent.on("review-1").does({ files: repaired, say: "slug() now drops a dash at either end." });
}

/** The reviewer tries an input that no test has, and its answer depends on what the code really gives. */
function scriptReview(agent: Script): void {
  const call = 'slug("Hello, world!")';
  const answer = (gives: string, met: boolean): string =>
    reviewAnswer({
      criteria: [
        { met, evidence: `\`${call}\` gives \`${gives}\`.` },
        { met: true, evidence: "450 words take 3 minutes, in `test/reading-time.test.js`." },
        { met: true, evidence: "`README.md` lists both." },
      ],
      findings: met
        ? []
        : [
            {
              path: "src/slug.js",
              line: 2,
              blocking: true,
              text: "A title that ends in punctuation leaves a dash at the end.",
            },
          ],
      summary: "Adds `slug()` and `readingTime()`, each with tests, and describes them in the README.",
    });
  const program = `import { slug } from "./src/slug.js";
console.log(${call} === "hello-world" ? ${JSON.stringify(answer("hello-world", true))} : ${JSON.stringify(answer("hello-world-", false))});`;
  agent.on(reviewerKey).runs(`node --input-type=module --eval ${shellWord(program)}`);
}

function testFile(name: string, file: string, call: string, expected: string): string {
  return `import assert from "node:assert/strict";
import test from "node:test";
import { ${name} } from "../src/${file}.js";

test("${name}", () => assert.deepEqual(${call}, ${expected}));
`;
}
