import { chmodSync } from "node:fs";
import { join } from "node:path";
import type { ConformanceCase, Scene } from "../../src/index.ts";
import { writeFiles } from "../support/scratch.ts";
import { say, startScriptedModel, writeFile } from "../support/scripted-model.ts";

/** The case of an adapter whose model is reached over HTTP. */
export const overScriptedModel: ConformanceCase = {
  async setUp({ phase, file, answer }) {
    const model = await startScriptedModel();
    model.on("", ...(phase === "task" ? [writeFile(file.path, file.content)] : []), say(answer));
    return {
      settings: { baseUrl: model.url },
      received: () =>
        model.requests.flatMap(({ model, text, tools }) => [model, text, ...tools.map(({ name }) => name)]).join("\n"),
      [Symbol.asyncDispose]: model[Symbol.asyncDispose],
    };
  },
};

/** Puts a shell script on the scene's PATH. In it, `$FILE`, `$CONTENT` and `$ANSWER` are the scene's. */
export function fakeCommand({ folder, file, answer }: Scene, name: string, body: string) {
  const opening = `#!/bin/sh
set -e
case "$*" in --version | version) echo 1.2.3; exit ;; esac
FILE='${file.path}' CONTENT='${file.content}' ANSWER='${answer}'`;
  writeFiles(folder, { [name]: `${opening}\n${body}\n` });
  chmodSync(join(folder, name), 0o755);
}

/** A reply that writes the scene's file, and after its content the line of the question that starts like a flag, and its arguments. */
export const editingReply = `printf '%s\\n@@@ write %s\\n%s' "$ANSWER" "$FILE" "$CONTENT"; grep -e '^--help'; echo "$*"; echo '@@@ end'`;

/** What Claude Code would do with the prompt in `$pointerPrompt`. */
export const runErrand = `
prompt=$(echo "$pointerPrompt" | grep -o '/[^ ]*/prompt.md')
{ printf %s "$CONTENT"; cat "$prompt"; } >"$FILE"
git add -A && git commit -qm work
echo "$ANSWER" >"$(echo "$pointerPrompt" | grep -o '/[^ ]*/answer.md')"`;

/** Installs a fake package in the scene's folder. In it, `file` and `answer` are the scene's. */
export function fakeSdk({ folder, file, answer }: Scene, name: string, body: string) {
  const opening = `const { file, answer } = ${JSON.stringify({ file, answer })};`;
  writeFiles(folder, { [`node_modules/${name}/index.js`]: `${opening}\n${body}` });
  return { settings: { options: { folder } } };
}

/** A case's `setUp` for a tool that works only with its own login, kept in the file `path` of the operator's home. */
export const loggedIn = (path: string) => (scene: Scene) => {
  writeFiles(scene.folder, { [`operator/${path}`]: "dummy" });
  return { settings: { login: true }, env: { HOME: `${scene.folder}/operator` } };
};
