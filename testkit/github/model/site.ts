import type { Faults } from "../faults.ts";
import type { Webhooks } from "../webhooks.ts";
import type { Repository } from "./repository.ts";

/** All that the stand-in remembers. The records are live: one held by a test changes as the App works. */
export interface Site {
  url: string;
  apiUrl: string;
  folder: string;
  app: App;
  accounts: Map<string, Account>;
  installations: Installation[];
  repositories: Repository[];
  tokens: Map<string, Token>;
  attachments: Map<string, Attachment>;
  /** Apps made from a manifest, by the code that claims their secrets. */
  unclaimedApps: Map<string, App>;
  requests: LoggedRequest[];
  pushes: Push[];
  faults: Faults;
  webhooks: Webhooks;
  nextId(): number;
}

export interface Account {
  id: number;
  login: string;
  type: "User" | "Bot" | "Organization";
}

export type Permissions = Record<string, "read" | "write">;

export interface AppProfile {
  id: number;
  slug: string;
  name: string;
  owner: Account;
  bot: Account;
  permissions: Permissions;
  events: string[];
}

export interface App extends AppProfile {
  public: boolean;
  privateKey: string;
  webhookSecret: string;
  webhookUrl: string | undefined;
}

export interface Installation {
  id: number;
  account: Account;
  permissions: Permissions;
  repositories: Set<Repository>;
}

export interface Token {
  installation: Installation;
  permissions: Permissions;
  /** Undefined unless the token was narrowed. */
  repositories: Repository[] | undefined;
  expiresAt: number;
}

export interface Attachment {
  content: Buffer;
  contentType: string;
  signature: string;
}

export interface Push {
  repository: string;
  branch: string;
  /** Undefined before a branch is made, and after it is deleted. */
  before: string | undefined;
  after: string | undefined;
  by: string;
  forced: boolean;
}

export interface LoggedRequest {
  at: number;
  method: string;
  /** With its query. */
  path: string;
  /** As in GitHub's reference, such as `GET /repos/{owner}/{repo}`; or `git refs`, `git fetch` or `git push`. */
  route: string;
  body: unknown;
  /** Undefined until it is answered, and after a reset. */
  status?: number;
  reply?: unknown;
  fault?: string;
}
