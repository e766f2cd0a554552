import { expect, test } from "vitest";
import { addSectionSlots, fillSections } from "../../../src/github/messages/sections.ts";

const none = { why: "", commits: "", notes: "", details: "" };
const first = { ...none, attention: "ATTENTION", changes: "CHANGES", testing: "TESTING", issue: "Refs #1" };
const second = { ...none, attention: "", changes: "CHANGES 2", testing: "TESTING 2", issue: "Closes #1" };
const isOurs = (line: string) => [first, second].flatMap(Object.values).includes(line);
const visible = (body: string) => body.split(/\r?\n/).filter((line) => line && !line.startsWith("<!--"));

test("a template's headings get their sections, below what needs attention", () => {
  const template =
    "## Type of change\r\n- [ ] Bug\r\n<!--\r\n## Summary\r\n-->\r\n## Description\r\n## How was this tested?\r\n";
  expect(visible(fillSections(addSectionSlots(template), first, isOurs))).toEqual([
    ...["ATTENTION", "## Type of change", "- [ ] Bug", "## Summary", "-->"],
    ...["## Description", "CHANGES", "## How was this tested?", "TESTING", "Refs #1"],
  ]);
});

const all = { ...first, why: "WHY", commits: "COMMITS", notes: "NOTES", details: "DETAILS" };

test.each([
  [[], "### Summary|CHANGES|NOTES|### Testing|TESTING|Refs #1"],
  [
    ["## Changes", "## Summary", "## Motivation and Context", "## Test plan", "## Checklist: tests"],
    "## Changes|COMMITS|## Summary|CHANGES|NOTES|## Motivation and Context|WHY|## Test plan|TESTING|## Checklist: tests|Refs #1",
  ],
  [
    ["#### What type of PR is this?", "#### What this PR does / why we need it:", "#### Which issue(s) this PR fixes:"],
    "#### What type of PR is this?|#### What this PR does / why we need it:|CHANGES|NOTES|#### Which issue(s) this PR fixes:|Refs #1|### Testing|TESTING",
  ],
  [
    ["**Release notes**:", "**How to verify it**\n<!-- Steps -->", "**Notes for your reviewer**:"],
    "### Summary|CHANGES|**Release notes**:|**How to verify it**|TESTING|**Notes for your reviewer**:|NOTES|Refs #1",
  ],
])("each of the headings %j gets what it asks for", (headings, expected) => {
  const body = fillSections(addSectionSlots(headings.join("\n\n")), all, isOurs);
  expect(visible(body).join("|")).toBe(`ATTENTION|${expected}|DETAILS`);
});

test("a description with only the first release's sections is updated in place", () => {
  const slot = (name, text) => `<!-- divisi:${name} -->\n\n${text}\n\n<!-- divisi:/${name} -->`;
  const released = ["attention", "changes", "testing", "issue"].map((name) => slot(name, second[name])).join("\n\n");
  const updated = fillSections(`${released}\n\nMine`, all, isOurs);
  expect(visible(updated)).toEqual(["ATTENTION", "CHANGES", "NOTES", "TESTING", "Refs #1", "Mine", "DETAILS"]);
});

test("a fold that is cut is closed, so that it hides nothing after it", () => {
  const details = `<details><summary>Tasks</summary>\n\n${"row\n".repeat(20_000)}\n</details>`;
  expect(visible(fillSections("", { ...first, details }, isOurs)).slice(-2)).toEqual([
    "… [cut to fit GitHub's limit]",
    "</details>",
  ]);
});

test("a template's example closes no issue", () => {
  expect(addSectionSlots("For example: Fixes #123")).not.toMatch(/fixes #123/i);
});

test("what people add stays, above, below and inside the sections", () => {
  const edited = `Above $& \n${fillSections("", first, isOurs).replace("CHANGES", "CHANGES\nInside")}\nBelow`;
  const updated = fillSections(edited.replaceAll("\n", "\r\n"), second, isOurs);
  expect(visible(updated)).toEqual(["Above $& ", "CHANGES 2", "Inside", "TESTING 2", "Closes #1", "Below"]);
  expect(fillSections(updated, second, isOurs)).toBe(updated);
});

test("a deleted marker costs people none of their text", () => {
  const edited = fillSections("", first, isOurs).replace("<!-- divisi:/changes -->", "Mine");
  const updated = fillSections(fillSections(edited, second, isOurs), second, isOurs);
  expect(visible(updated).filter((line) => ["Mine", "CHANGES 2"].includes(line))).toEqual(["CHANGES 2", "Mine"]);
});

test("Divisi's sections give way when people have nearly filled the description", () => {
  const theirs = "語".repeat(60_000);
  const body = fillSections(theirs, { ...first, changes: "row\n".repeat(20_000) }, isOurs);
  expect([...body].length).toBeLessThanOrEqual(65_536);
  expect(visible(body)).toEqual(
    expect.arrayContaining([theirs, "ATTENTION", "… [cut to fit GitHub's limit]", "Refs #1"]),
  );
});
