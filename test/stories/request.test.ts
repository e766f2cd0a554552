import { expect, test } from "vitest";
import { startWorld } from "../support/world.ts";

const png = Buffer.concat([Buffer.from("\x89PNG\r\n\x1a\n", "latin1"), Buffer.from("pixels")]);
const planBlock = (id: string) => `\`\`\`divisi-plan\ntasks: [{ id: ${id}, files: [${id}.txt] }]\n\`\`\``;

test("agents get what the maintainer could see when they labelled the issue, and nothing else", async () => {
  await using world = await startWorld();
  const { maintainer, outsider, standIn } = world;
  world.planner.proposes(["page"]);
  const images = [
    standIn.attach(png),
    standIn.attach(Buffer.from("<svg/>")),
    standIn.attach(Buffer.concat([png, Buffer.alloc(10 * 1024 * 1024)])),
    `${standIn.url}/elsewhere/0b5e7a52-1111-4222-8333-444455556666.png`,
  ];
  const body = [
    "The page is blank. <!-- SECRET comment -->",
    "```html\n<!-- shown in code -->\n```",
    `<!--\n${planBlock("SECRET")}\n-->`,
    ...images.map((address) => `![SECRET alt](${address})`),
  ];
  const issue = await maintainer.opensIssue("Mend\u200b the page", { body: body.join("\n\n") });
  await maintainer.comments(issue, "It started on Tuesday.");
  await outsider.comments(issue, "SECRET from an outsider");
  const rewritten = await maintainer.comments(issue, "To be rewritten.");

  const authorising = world.faults.hold(/collaborators/);
  await maintainer.labels(issue);
  await authorising.reached;
  await maintainer.edits(issue, { title: "SECRET title", body: "SECRET edit" });
  await maintainer.editsComment(issue, rewritten, "SECRET rewrite");
  // GitHub's times are to the second.
  rewritten.updatedAt = new Date(Date.now() + 2000).toISOString();
  await maintainer.comments(issue, "SECRET afterthought");
  // The uploads stay in the live text, since only there can the App read them.
  issue.body += body.join("\n\n");
  authorising.release();
  await world.settle();

  expect(world.agent.calls().map(({ task }) => task)).toEqual(["(plan)", "page"]);
  for (const { prompt } of world.agent.calls()) {
    expect(prompt).not.toContain("SECRET");
    expect(prompt).toContain("Mend the page");
    expect(prompt).toContain("```html\n<!-- shown in code -->\n```");
    expect(prompt).toContain("It started on Tuesday.");
    expect(prompt.match(/images\/\S+/g)).toEqual(["images/image-1.png"]);
  }
  for (const note of [
    "Left out of the issue, as hidden: an HTML comment, text in an attribute.",
    "Left out of the title",
    "Comments by people without write access were left out.",
    "edited after the trigger",
    "image-2 of the issue, which is not a PNG",
    "image-3 of the issue, which is larger than 10 MB",
    "image-4 of the issue, which was not uploaded to GitHub",
  ]) {
    expect(issue.statusComment()).toContain(note);
  }
  expect(standIn.requests.filter(({ path }) => path.includes("elsewhere"))).toEqual([]);
});

test("an outsider's plan, or their edit of a maintainer's issue, waits for approval", async () => {
  await using world = await startWorld();
  const { maintainer, outsider, bot } = world;
  const theirs = await outsider.opensIssue("Theirs", { body: planBlock("theirs") });
  const edited = await maintainer.opensIssue("Edited", { body: "Harmless." });
  await bot.edits(edited, { body: planBlock("slipped") });
  await maintainer.edits(edited, { body: `${edited.body}\nTidied.` });
  for (const issue of [theirs, edited]) await maintainer.labels(issue);
  await world.settle();

  for (const issue of [theirs, edited]) expect(issue.lastBotComment()).toContain("This plan needs approval.");
  expect(edited.statusComment()).toContain("Someone without write access edited the text");
  expect(world.agent.calls()).toEqual([]);
});
