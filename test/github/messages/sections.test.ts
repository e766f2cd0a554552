import { expect, test } from "vitest";
import { addSectionSlots, fillSections } from "../../../src/github/messages/sections.ts";

const first = { attention: "ATTENTION", changes: "CHANGES", testing: "TESTING", issue: "Refs #1" };
const second = { attention: "", changes: "CHANGES 2", testing: "TESTING 2", issue: "Closes #1" };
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
