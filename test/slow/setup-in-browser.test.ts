import { expect, test } from "vitest";
import { withDotenv } from "../../src/config/environment.ts";
import { startDivisi } from "../demo/support.ts";
import { openBrowser } from "../support/browser.ts";
import { scratch } from "../support/scratch.ts";
import { startCheckedGitHub } from "../support/world/github.ts";

test("in a browser, set-up leads from its first page to an installed App", async () => {
  const github = await startCheckedGitHub();
  const repository = await github.addRepository({ installed: false });
  const folder = scratch();
  const setup = startDivisi(["setup", "--org", "acme", "--github-url", github.url], folder);
  const page = await openBrowser();

  await page.goto(await setup.prints(/http:\S+(?=\n)/));
  await page.getByLabel("The address that leads to").fill("https://divisi.example.com");
  await page.getByRole("button", { name: "Use this address" }).click();
  await page.getByRole("button", { name: "Continue on GitHub" }).click();
  await page.getByRole("button", { name: "Create GitHub App for acme" }).click();
  await page.getByRole("button", { name: "Install" }).click();
  await page.getByRole("heading", { name: "is installed" }).waitFor();

  expect((await setup.ended).exitCode).toBe(0);
  expect(withDotenv({}, folder).APP_ID).toBe(String(github.app.id));
  expect(repository.installation.permissions).toMatchObject({ contents: "write", checks: "write" });
});
