import type { GitHubServices } from "./services.ts";

export type GivenParts = Omit<GitHubServices, "client">;
