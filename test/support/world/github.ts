import { expect, onTestFinished } from "vitest";
import { type GitHubStandIn, startGitHubStandIn } from "../../../testkit/github/stand-in.ts";
import { hasGitHubSchemas, schemaViolations } from "./schemas.ts";

/** The stand-in, for one test. When the test ends, any traffic that GitHub would not recognise fails it. */
export async function startCheckedGitHub() {
  const github = await startGitHubStandIn();
  onTestFinished(async () => {
    await github.stop();
    expect(await trafficProblems(github), "traffic with the GitHub stand-in").toEqual([]);
  });
  return github;
}

let warned = false;

async function trafficProblems(github: GitHubStandIn) {
  const unanswered = github.requests
    .filter(({ route, status, fault }) => route === "unknown" || (status === 500 && !fault))
    .map(({ method, path, reply }) => `${method} ${path}: ${JSON.stringify(reply)}`);
  if (hasGitHubSchemas) return [...unanswered, ...(await schemaViolations(github))];

  if (!warned)
    console.warn("Traffic is not checked against GitHub's schemas. Run .ci/install/github-schemas to add them.");
  warned = true;
  return unanswered;
}
