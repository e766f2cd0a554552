import type { Adapter } from "../definition.ts";
import { claude } from "./claude.ts";
import { cline } from "./cline.ts";
import { codex } from "./codex.ts";
import { continueCli } from "./continue.ts";
import { copilot } from "./copilot.ts";
import { crush } from "./crush.ts";
import { droid } from "./droid.ts";
import { gemini } from "./gemini.ts";
import { generic } from "./generic.ts";
import { kilo } from "./kilo.ts";
import { mock } from "./mock.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";
import { qwen } from "./qwen.ts";

/** In the order that `auto` prefers. */
export const builtInAdapters: Adapter[] = [
  // Proven on the real binary.
  claude,
  codex,
  gemini,
  qwen,
  opencode,
  pi,
  copilot,
  kilo,
  continueCli,
  cline,
  droid,
  crush,

  // Other command-line tools.

  // Protocols, models over HTTP, and other programs of our own.

  // Any command, and no model at all.
  generic,
  mock,
];
