// Aider drops every edit of a reply that names a file outside its chat. Half a change can pass the gates.

/** A file's name on a line of its own, perhaps as a heading, in bold or as code. */
const nameLine = "(?!```)[#* ]{0,6}`?(?<path>[^\\s`*]{0,300}\\w)[*`:]*\\n";
const searchBlock = new RegExp(`^${nameLine}(?:\`{3}.*\\n)?<{5,9} SEARCH`, "gm");
/** A block with no name is matched too, so that its closing fence is not taken for an opening one. */
const wholeFile = new RegExp(
  `^(?:(?=.*(?:[./]\\w|file\\b))${nameLine})?(?<fence>\`{3,}).*\\n[^]*?^\\k<fence> *$`,
  "gm",
);

/** From its chat history: the files whose edits were dropped, and not sent again. */
export function lostEdits(chat: string): string[] {
  const edit = /^> .* with whole edit format/m.test(chat) ? wholeFile : searchBlock;
  let [lost, edited]: [string[], string[]] = [[], []];
  // Each part has what it did with the last reply, and then the next reply.
  for (const part of chat.split(/^> Tokens: /m)) {
    const applied = pathsIn(part, /^> Applied edit to (?<path>.*\S)/gm);
    lost = lost.filter((path) => ![...edited, ...applied].some((other) => isSameFile(path, other)));
    if (/^> Add file to the chat\?/m.test(part)) lost.push(...new Set(edited));
    edited = pathsIn(part, edit);
  }
  return lost;
}

function pathsIn(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].flatMap(({ groups }) => groups?.path ?? []);
}

/** A model may leave out a file's folders, or write `./` before them. */
function isSameFile(one: string, other: string): boolean {
  return `/${one}`.endsWith(`/${other}`) || `/${other}`.endsWith(`/${one}`);
}
