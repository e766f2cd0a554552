// Runs Codex in a container behind Cloudflare's sandbox bridge: the worktree goes up, and a patch comes back.

import { EventSourceParserStream } from "eventsource-parser/stream";
import * as z from "zod";
import { parseJsonAs } from "../../util/documents.ts";
import { flag } from "../invocation.ts";
import { applyPatch, git, run } from "./lib/commands.ts";
import { workerClient } from "./lib/http.ts";
import { main, note, ProgramFailure } from "./lib/main.ts";

const maxArchiveBytes = 32 * 1024 * 1024;

// The bridge serves files only from the workspace, and within `.git` they are not part of the change.
const remoteScript = `set -e
git init -q
mv .divisi-prompt .git/prompt
git add -Af
base=$(git write-tree)
codex exec --json --ephemeral --dangerously-bypass-approvals-and-sandbox "$@" - <.git/prompt
git add -A
git diff --cached --binary --no-renames "$base" >.git/patch`;

await main(async ({ endpoint, prompt, model, effort, settings, timeoutMs }) => {
  const archive = await packWorktree();
  const callWorker = workerClient(endpoint);
  const { id } = z.object({ id: z.string() }).parse(await (await callWorker("POST", "/v1/sandbox")).json());
  const sandbox = `/v1/sandbox/${encodeURIComponent(id)}`;
  const destroy = (): Promise<unknown> => callWorker("DELETE", sandbox).catch((error) => note(String(error)));
  process.once("SIGTERM", () => destroy().then(() => process.exit(143)));
  try {
    await callWorker("POST", `${sandbox}/hydrate`, archive);
    await callWorker("PUT", `${sandbox}/file/workspace/.divisi-prompt`, Buffer.from(prompt));
    const reasoning = effort && `model_reasoning_effort=${effort === "max" ? "xhigh" : effort}`;
    const args = [...flag("-m", model), ...flag("-c", reasoning), ...(settings.args ?? [])];
    const exec = { argv: ["sh", "-c", remoteScript, "sh", ...args], cwd: "/workspace", timeout_ms: timeoutMs };
    const code = await relayOutput(await callWorker("POST", `${sandbox}/exec`, exec));
    if (code === 127) throw new ProgramFailure("infrastructure", "its container lacks `codex` or `git`");
    process.exitCode = code;
    if (code === 0) {
      const patch = await callWorker("GET", `${sandbox}/file/workspace/.git/patch`);
      await applyPatch(Buffer.from(await patch.arrayBuffer()));
    }
    // Codex's own events have given the answer, or why it failed.
    return "";
  } finally {
    await destroy();
  }
});

/** Not `git archive`, which obeys the repository's `export-ignore`. */
async function packWorktree(): Promise<Buffer> {
  await git(["add", "-A"]);
  const input = await git(["ls-files", "-z"]);
  const { stdout } = await run("tar", ["-cf", "-", "--no-recursion", "--null", "-T", "-"], { input });
  if (stdout.length <= maxArchiveBytes) return stdout;
  throw new ProgramFailure("work", "the repository's files are more than the 32 MiB that the bridge takes");
}

/** Returns the command's exit status. */
async function relayOutput({ body }: Response): Promise<number> {
  const events = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()) ?? [];
  for await (const { event, data } of events) {
    if (event === "stdout" || event === "stderr") process[event].write(Buffer.from(data, "base64"));
    else if (event === "error") throw new ProgramFailure("infrastructure", `its container failed: ${data}`);
    else if (event === "exit") return parseJsonAs(z.object({ exit_code: z.int() }), data)?.exit_code ?? 1;
  }
  throw new ProgramFailure("infrastructure", "its Worker hung up before Codex had ended");
}
