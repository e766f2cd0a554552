import { ProgramFailure } from "./main.ts";
import type { EditReply, RepositoryView } from "./remote-edits.ts";

const howToRead = `You have no tools. To see more files first, reply with nothing but lines like this, and you will be asked again:
@@@ read path/of/file`;

const howToEdit = `To create or change a file, give all of its new content, with no code fence around it:
@@@ write path/of/file
the content
@@@ end
To delete a file:
@@@ delete path/of/file
Change no existing file that you have not been shown. Whatever else you write is your answer.`;

/** The whole prompt for a tool that only answers in text. */
export function buildTextPrompt(prompt: string, { paths, files }: RepositoryView, mayEdit: boolean): string {
  return [
    `The repository's files:\n${paths.join("\n")}`,
    ...Object.entries(files).map(([path, content]) => `@@@ file ${path}\n${content.replace(/\n$/, "")}\n@@@ end`),
    prompt,
    howToRead,
    ...(mayEdit ? [howToEdit] : []),
  ].join("\n\n");
}

export function parseEditBlocks(text: string): EditReply {
  const reply: EditReply = { answer: "", read: [], edits: [] };
  let open: { path: string; content: string } | null = null;
  for (const line of text.split("\n")) {
    const [, verb, path = ""] = /^@@@ (read|write|delete) (.+)$/.exec(line.trimEnd()) ?? [];
    if (open !== null && line.trimEnd() === "@@@ end") {
      reply.edits.push(open);
      open = null;
    } else if (open !== null) open.content += `${line}\n`;
    else if (verb === "write") open = { path, content: "" };
    else if (verb === "delete") reply.edits.push({ path, content: null });
    else if (verb === "read") reply.read.push(path);
    else reply.answer += `${line}\n`;
  }
  if (open !== null) throw new ProgramFailure("work", `its reply was cut short within ${open.path}`);
  return reply;
}
