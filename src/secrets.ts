/** The secrets that this process knows, so that none is stored or sent. */
export interface Secrets {
  /** A value under eight characters is ignored. Dispose of the result to forget a short-lived token. */
  add(value: string | undefined): Disposable;
  /** Replaces each, in plain and base64 form, and anything shaped like a GitHub token. */
  mask(text: string): string;
  /** The same across chunk boundaries. It holds back only what may be the start of a secret. */
  masker(): { write(chunk: string): string; end(): string };
  /** Whether the content holds a known secret. */
  foundIn(content: Uint8Array): boolean;
}
