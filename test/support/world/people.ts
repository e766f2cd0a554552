import { type Issue, isPull } from "../../../testkit/github/model.ts";
import { Person } from "../../../testkit/github/person.ts";

/** What a maintainer sees of Divisi on an issue or a pull request. */
export function viewOf<Subject extends Issue>(issue: Subject) {
  const { repository } = issue;
  const botComments = () =>
    issue.comments.filter(({ author }) => author === repository.site.app.bot).map(({ body }) => body);
  const runBranches = () =>
    [...repository.branches.keys()].filter((name) => name.startsWith(`divisi/issue-${issue.number}-`));
  const view = {
    /** The texts of the App's comments, oldest first. */
    botComments,
    lastBotComment: () => botComments().at(-1),
    /** That of the latest run. */
    statusComment: () => botComments().findLast((body) => /^<!-- divisi:status:/.test(body)),
    runBranches,
    get runBranch() {
      return runBranches().at(-1) ?? missing(`Divisi pushed no branch for #${issue.number}.`);
    },
    /** The pull request that Divisi opened for it most recently. */
    pull() {
      const pull = repository.issues
        .filter(isPull)
        .findLast(({ head }) => head.branch.startsWith(`divisi/issue-${issue.number}-`));
      return viewOf(pull ?? missing(`Divisi opened no pull request for #${issue.number}.`));
    },
  };

  function missing(what: string): never {
    throw new Error([what, "Its comments:", ...botComments()].join("\n\n"));
  }

  // Not enumerable, so that printing an issue calls none of them.
  for (const [name, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(view))) {
    Object.defineProperty(issue, name, { ...descriptor, enumerable: false });
  }
  return issue as Subject & typeof view;
}

/** A person whose issues and pull requests come with that view. */
export class WorldPerson extends Person {
  override async opensIssue(...args: Parameters<Person["opensIssue"]>) {
    return viewOf(await super.opensIssue(...args));
  }

  override async opensPull(...args: Parameters<Person["opensPull"]>) {
    return viewOf(await super.opensPull(...args));
  }
}
