import { Composer, type CST, isScalar, Lexer, LineCounter, type ParsedNode, Parser, type YAMLError } from "yaml";
import { quoted } from "../../util/quoting.ts";
import { type Fault, InvalidFile } from "./faults.ts";
import { fileLimits, tooDeep, tooMuch } from "./limits.ts";

/** The text's one document, or null for an empty one. JSON is YAML too. */
export function parseYaml(file: string, text: string): { root: ParsedNode | null; lineAt(offset: number): number } {
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const documents = [...new Composer({ uniqueKeys: false }).compose(tokensOf(file, unfenced(text), lines), true)];

  // What follows the first syntax error is mostly its echo.
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) throw new InvalidFile(file, [syntaxFault(error, lineAt(error.pos[0]), text)]);

  const [root = null, second] = documents.flatMap(({ contents }) =>
    contents && !(isScalar(contents) && contents.value === null) ? [contents] : [],
  );
  if (!second) return { root, lineAt };
  const cause = "A second YAML document starts here.";
  throw new InvalidFile(file, [{ line: lineAt(second.range[0]), cause, remedy: "Remove the `---` and join the two." }]);
}

/** It feeds the parser step by step, so that a file far past a limit is refused before it is all parsed. */
function* tokensOf(file: string, text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let lexemes = 0;
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    const isTooDeep = parser.stack.length > 2 * fileLimits.depth;
    if (isTooDeep || ++lexemes > 6 * fileLimits.values) {
      throw new InvalidFile(file, [{ line: lines.lineStarts.length, ...(isTooDeep ? tooDeep : tooMuch) }]);
    }
  }
  yield* parser.end();
}

/** Without a code fence that was pasted along with it. Lines keep their numbers. */
function unfenced(text: string): string {
  const [, before, body] = /^(\n*)`{3,}[\w-]* *(\n.*\n)`{3,}$/s.exec(text.trimEnd()) ?? [];
  return body === undefined ? text : before + body;
}

function syntaxFault({ code, message }: YAMLError, line: number, text: string): Fault {
  if (code === "TAB_AS_INDENT") {
    return { line, cause: "YAML does not allow tabs as indentation.", remedy: "Indent with spaces." };
  }
  // It cannot be seen, and YAML's complaint may come lines later.
  const invisible = text.split("\n").findIndex((each) => /^[ -]*\u00a0|:\u00a0/.test(each)) + 1;
  if (invisible > 0) {
    const cause = "It has a no-break space (U+00A0) where YAML needs a space.";
    return { line: invisible, cause, remedy: "Type the space again." };
  }
  return {
    line,
    cause: `This is not valid YAML or JSON: ${quoted(message, 160)}.`,
    remedy: "Check the indentation and brackets, and quote any value that holds `: ` or starts with a symbol.",
  };
}
