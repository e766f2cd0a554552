import canonicalize from "canonicalize";

// The package is CommonJS, and its types claim an ES default export.
const serialize = canonicalize as unknown as (value: unknown) => string;

/** The RFC 8785 form of a JSON value. */
export function canonicalJson(value: unknown): string {
  return serialize(value);
}
