import type { Adapter } from "../definition.ts";
import { generic } from "./generic.ts";
import { mock } from "./mock.ts";

/** In the order that `auto` prefers. */
export const builtInAdapters: Adapter[] = [
  // Proven on the real binary.

  // Other command-line tools.

  // Protocols, models over HTTP, and other programs of our own.

  // Any command, and no model at all.
  generic,
  mock,
];
