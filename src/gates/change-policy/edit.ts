/** A file that a change adds or modifies. `before` is empty for a new one. */
export interface Edit {
  path: string;
  before: Buffer;
  after: Buffer;
}
