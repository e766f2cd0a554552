/** Just enough of any language's syntax to find where a declaration ends, without a parser for each. */
export interface Source {
  /** With comments blanked. */
  text: string;
  /** With the contents of strings blanked too. Both keep the file's own offsets. */
  code: string;
  indented: boolean;
}

const doubleQuoted = /"(?:\\[\s\S]|[^"\\\n])*"/;
const singleQuoted = /'(?:\\[\s\S]|[^'\\\n])*'/;
const slashComment = /\/\/(?!go:build| \+build).*|\/\*[\s\S]*?(?:\*\/|$)/;

const lexers = {
  hash: regexUnion(/(?<![$\w{])#.*/, /"""[\s\S]*?"""|'''[\s\S]*?'''/, doubleQuoted, singleQuoted),
  rust: regexUnion(slashComment, /\br#"[\s\S]*?"#/, /"(?:\\[\s\S]|[^"\\])*"/, /'(?:\\.|[^'\\])'/),
  c: regexUnion(
    slashComment,
    doubleQuoted,
    singleQuoted,
    /`(?:\\[\s\S]|[^`\\])*`/,
    /(?<=[(,=:] ?)\/(?:\\.|[^/\\\n])+\//,
  ),
};

export function lexSource(path: string, content: string): Source {
  const hasHashComments = /\.(?:py|rb|sh|bash|bats|toml|ini|cfg|ya?ml)$|ignore$|(?:^|\/)[^./]+$/.test(path);
  const lexer = hasHashComments ? lexers.hash : path.endsWith(".rs") ? lexers.rust : lexers.c;
  const isComment = (match: string): boolean => /^(?:#|\/\/|\/\*)/.test(match);
  return {
    text: content.replace(lexer, (match) => (isComment(match) ? blankOut(match) : match)),
    code: content.replace(lexer, (match) =>
      isComment(match) ? blankOut(match) : `${match[0]}${match.slice(1, -1).replace(/[\s\S]/g, " ")}${match.at(-1)}`,
    ),
    indented: /\.(?:py|rb)$/.test(path),
  };
}

function blankOut(text: string): string {
  return text.replace(/[^\n]/g, " ");
}

const maxStatementLength = 100_000;

/** The end of the line at which every bracket opened since `start` is closed, or of the enclosing bracket. */
export function statementEnd(code: string, start: number, stops: string = "\n"): number {
  const limit = Math.min(code.length, start + maxStatementLength);
  let depth = 0;
  for (let at = start; at < limit; at++) {
    const character = code.charAt(at);
    if ("([{".includes(character)) depth++;
    else if (")]}".includes(character) && --depth < 0) return at;
    else if (depth === 0 && stops.includes(character)) return at;
  }
  return limit;
}

/** The end of the statement at `start`, with the more deeply indented lines that follow it. */
export function blockEnd(code: string, start: number): number {
  const lineStart = code.lastIndexOf("\n", start) + 1;
  const depth = code.slice(lineStart, start + 1).search(/\S|$/);
  const nextLine = /\n(?:[ \t]*\n)*([ \t]*)(?=\S)/y;
  let end = statementEnd(code, start);
  for (;;) {
    nextLine.lastIndex = end;
    const indent = nextLine.exec(code)?.[1];
    if (indent === undefined || indent.length <= depth) return end;
    end = statementEnd(code, nextLine.lastIndex);
  }
}

/** The end of the declaration that the decorators or attributes at `start` apply to. */
export function decoratedEnd(code: string, start: number): number {
  const decorator = /(?:@|#\[|\[)/y;
  let at = start;
  for (decorator.lastIndex = at; decorator.test(code); decorator.lastIndex = at) {
    at = statementEnd(code, at, code[at] === "@" ? "\n" : "\n ");
    while (/\s/.test(code.charAt(at))) at++;
  }
  const end = blockEnd(code, at);
  // Some styles put the opening brace on a line of its own.
  const brace = /^\s*\{/.exec(code.slice(end, end + 200));
  return brace ? statementEnd(code, end + brace[0].length - 1) : end;
}

export function regexUnion(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "g");
}

export function collapseWhitespace(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}
