import { expect, test } from "vitest";
import { newPrivateKey } from "../../testkit/github/accounts.ts";
import { appJwt, name, standInWithClient } from "./support.ts";

test("only the App's own key speaks for the App, and its JWT is no token", async () => {
  const { github, app, api, client, repository } = await standInWithClient();
  const impostor = client(await appJwt({ appId: github.app.id, privateKey: await newPrivateKey() }));

  expect((await app.apps.getAuthenticated()).data).toMatchObject({ slug: "divisi" });
  expect((await app.apps.listInstallations()).data).toMatchObject([{ id: repository.installation.id }]);
  expect((await app.apps.getRepoInstallation(name)).data.permissions).not.toHaveProperty("workflows");
  expect((await api.users.getByUsername({ username: "divisi[bot]" })).data.type).toBe("Bot");
  await expect(impostor.apps.getAuthenticated()).rejects.toMatchObject({ status: 401 });
  await expect(api.apps.getAuthenticated()).rejects.toMatchObject({ status: 401 });
  await expect(app.repos.get(name)).rejects.toMatchObject({ status: 401 });
});

test("a token holds only within its repositories, its permissions and its life", async () => {
  const { github, api, token, client, mint, clone } = await standInWithClient();
  await github.addRepository({ name: "acme/other" });
  const readOnly = await mint({ repositories: ["widgets"], permissions: { contents: "read" } });
  const narrow = client(readOnly);

  expect(token).toMatch(/^ghs_[\w.-]{516}$/);
  expect((await api.apps.listReposAccessibleToInstallation()).data.total_count).toBe(2);
  expect((await narrow.repos.get(name)).data.default_branch).toBe("main");
  await expect(narrow.repos.get({ ...name, repo: "other" })).rejects.toMatchObject({ status: 404 });
  await expect(narrow.issues.createLabel({ ...name, name: "x" })).rejects.toMatchObject({ status: 403 });
  await expect((await clone(readOnly)).git("push", "origin", "HEAD:x")).rejects.toThrow("403");
  await expect(mint({ permissions: { workflows: "write" } })).rejects.toMatchObject({ status: 422 });

  github.expireTokens();
  await expect(api.repos.get(name)).rejects.toMatchObject({ status: 401 });
  await expect(clone()).rejects.toThrow("Authentication failed");
});

test("roles map to permissions as on GitHub", async () => {
  const { api, repository } = await standInWithClient();
  repository.person("keeper").becomes("maintain");
  const getPermission = async (username: string) =>
    (await api.repos.getCollaboratorPermissionLevel({ ...name, username })).data.permission;

  expect(await Promise.all(["keeper", "triager", "outsider"].map(getPermission))).toEqual(["write", "read", "none"]);
  repository.record.private = false;
  expect(await getPermission("outsider")).toBe("read");
  await expect(getPermission("nobody")).rejects.toMatchObject({ status: 404 });
});

test("uninstalling ends the tokens, and installing sends a webhook", async () => {
  const { github, api, maintainer, sent } = await standInWithClient();
  await maintainer.uninstallsApp();
  await expect(api.repos.get(name)).rejects.toMatchObject({ status: 401 });

  await maintainer.installsApp();
  await (await github.addRepository({ name: "acme/other", installed: false })).maintainer.installsApp();
  expect(sent()).toEqual(["installation.deleted", "installation.created", "installation_repositories.added"]);
});
