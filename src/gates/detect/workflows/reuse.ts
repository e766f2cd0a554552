import { posix } from "node:path";
import type { Setup } from "../../../orchestrator/core/model/gate.ts";
import type { Project } from "../detector.ts";
import { detectors } from "../ecosystems/index.ts";
import { parseCommands } from "../parsers/shell.ts";
import { coreLine, installRuleFor } from "./commands.ts";

type Reuse = NonNullable<Setup["reuse"]>;

/** What a workflow's install depends on and makes, unless it may build or copy the repository's own code. */
export async function reuseOf(run: string, project: Project): Promise<Reuse | undefined> {
  const [venv] = /(?<=\$HOME\/)\.venvs\/\w+/.exec(run) ?? [];
  const lines = parseCommands(run).map(({ words }) => coreLine(words));
  const parts = await Promise.all(lines.map((line) => reuseOfCommand(line, venv, project)));
  if (!parts.every((part) => part !== undefined)) return undefined;
  return { keyFiles: parts.flatMap(({ keyFiles }) => keyFiles), folders: parts.flatMap(({ folders }) => folders) };
}

/** An argument, or a line of a requirements file, that may name the repository's own code or a further file. */
const local =
  /(?:^|\s)(?:-e|--editable|--group|--path|-[rc]|--requirement|--constraint|\.{1,2}(?:[/[\s]|$)|[\w-]+\/(?:\s|$))|file:|\$/m;

const toolHomes: Record<string, string[]> = {
  node: ["~/.npm-global"],
  go: ["~/go/bin"],
  cargo: ["~/.cargo/bin"],
};

async function reuseOfCommand(line: string, venv: string | undefined, project: Project): Promise<Reuse | undefined> {
  if (/^(?:cd|export) /.test(line)) return { keyFiles: [], folders: [] };
  const { ecosystem = "", effect } = installRuleFor(line) ?? {};
  if ((effect === "project" || ecosystem === "pre-commit") && !/--(?:prefix|cwd|dir)\b| -C /.test(line)) {
    return (await detectors.find(({ name }) => name === ecosystem)?.detect(project, []))?.install?.reuse;
  }
  const folders = toolHomes[ecosystem];
  // Without a version, `go install` builds the one that go.mod names.
  const isNamed = !local.test(line) && (ecosystem !== "go" || line.includes("@"));
  if (effect === "tool" && folders) return isNamed ? { keyFiles: [], folders } : undefined;
  if (!venv || !/^(?:venv |(?:uv )?pip[\d.]* install )/.test(line)) return undefined;

  const requirements = / (?:-[rc]|--requirement|--constraint)[ =]?(\S+)/g;
  const keyFiles = [...line.matchAll(requirements)].map(([, path = ""]) => posix.normalize(path));
  const texts = [
    line.replace(/^venv .*/, "").replace(requirements, ""),
    ...(await Promise.all(keyFiles.map(project.text))),
  ];
  const isPlain =
    keyFiles.every((path) => project.has(path)) && !texts.some((text) => local.test(text.replace(/#.*/g, "")));
  const namesFolder = texts[0]
    ?.split(" ")
    .some((word) =>
      project.paths.some((path) => path.startsWith(`${word.replace(/\[.*/, "")}/`) && word.includes("/")),
    );
  return isPlain && !namesFolder ? { keyFiles, folders: [`~/${venv}`] } : undefined;
}
