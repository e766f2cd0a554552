import type { Adapter } from "../definition.ts";
import { aider } from "./aider.ts";
import { amp } from "./amp.ts";
import { auggie } from "./auggie.ts";
import { autohand } from "./autohand.ts";
import { claude } from "./claude.ts";
import { cline } from "./cline.ts";
import { codex } from "./codex.ts";
import { commandCode } from "./command-code.ts";
import { continueCli } from "./continue.ts";
import { copilot } from "./copilot.ts";
import { crush } from "./crush.ts";
import { cursor } from "./cursor.ts";
import { droid } from "./droid.ts";
import { forge } from "./forge.ts";
import { gemini } from "./gemini.ts";
import { generic } from "./generic.ts";
import { goose } from "./goose.ts";
import { gptme } from "./gptme.ts";
import { hermes } from "./hermes.ts";
import { kilo } from "./kilo.ts";
import { kimi } from "./kimi.ts";
import { kiro } from "./kiro.ts";
import { lettaCode } from "./letta-code.ts";
import { mistral } from "./mistral.ts";
import { mock } from "./mock.ts";
import { muse } from "./muse.ts";
import { ollama } from "./ollama.ts";
import { openInterpreter } from "./open-interpreter.ts";
import { openclaw } from "./openclaw.ts";
import { opencode } from "./opencode.ts";
import { openhands } from "./openhands.ts";
import { pi } from "./pi.ts";
import { plandex } from "./plandex.ts";
import { qwen } from "./qwen.ts";
import { rooCode } from "./roo-code.ts";
import { rovo } from "./rovo.ts";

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
  aider,
  ollama,
  amp,
  auggie,
  autohand,
  commandCode,
  cursor,
  forge,
  goose,
  gptme,
  hermes,
  kimi,
  kiro,
  lettaCode,
  mistral,
  muse,
  openInterpreter,
  openclaw,
  openhands,
  plandex,
  rooCode,
  rovo,

  // Protocols, models over HTTP, and other programs of our own.

  // Any command, and no model at all.
  generic,
  mock,
];
