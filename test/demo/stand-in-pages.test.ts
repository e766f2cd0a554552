import { expect, test } from "vitest";
import { startCheckedGitHub } from "../support/world/github.ts";

test("a pull request's page says that it is a stand-in, and shows people's text as text", async () => {
  const github = await startCheckedGitHub();
  const { maintainer } = await github.addRepository();
  const body =
    '**Bold** #1 `#2` <details><summary>More</summary><img src=x onerror=alert(1)><a href="javascript:alert(1)">link</a></details><script>alert(1)</script>';
  const pull = await maintainer.opensPull("<i>Title</i>", { body, files: { "a.html": "<script>" } });
  const page = await (await fetch(`${github.url}/acme/widgets/pull/1`)).text();
  const diff = await (await fetch(`${github.url}/acme/widgets/commit/${pull.head.sha}`)).text();

  expect(page).toContain("This is not GitHub");
  expect(page).toContain("<strong>Bold</strong>");
  expect(page).toContain("<summary>More</summary>");
  expect(page).toContain('/issues/1">#1</a> <code>#2</code>');
  expect(diff).toContain("+&#60;script&#62;");
  expect(page + diff).not.toMatch(/<script|<img|<i>|javascript:/);
});
