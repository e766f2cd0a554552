/** What a settings file or a plan may hold. */
export const fileLimits = {
  bytes: 1024 * 1024,
  depth: 32,
  aliases: 1000,
  /** Counted with every alias written out. */
  values: 100_000,
  characters: 4 * 1024 * 1024,
  tasks: 500,
  idLength: 64,
  titleLength: 200,
} as const;
