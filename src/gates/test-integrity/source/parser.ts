import { createRequire } from "node:module";
import { posix } from "node:path";
import treeSitter, { type Language, type Node } from "@vscode/tree-sitter-wasm";

const grammars = {
  javascript: [".js", ".jsx", ".cjs", ".mjs"],
  typescript: [".ts", ".cts", ".mts"],
  tsx: [".tsx"],
  python: [".py", ".pyi"],
  go: [".go"],
  rust: [".rs"],
  java: [".java"],
  "c-sharp": [".cs"],
  ruby: [".rb"],
  php: [".php"],
  cpp: [".c", ".h", ".cc", ".cpp", ".hpp"],
  bash: [".sh", ".bash"],
};
export type Grammar = keyof typeof grammars;

/** Its nodes live in WebAssembly's memory, and are freed with it. */
export interface SyntaxTree extends Disposable {
  grammar: Grammar;
  language: Language;
  /** Has `hasError` set if the text did not parse. */
  root: Node;
}

let started: Promise<void> | undefined;
const languages = new Map<Grammar, Promise<Language>>();

export function grammarFor(path: string): Grammar | undefined {
  return (Object.keys(grammars) as Grammar[]).find((name) => grammars[name].includes(posix.extname(path)));
}

export async function parse(grammar: Grammar, text: string): Promise<SyntaxTree> {
  const loading = languages.get(grammar) ?? loadLanguage(grammar);
  languages.set(grammar, loading);
  const language = await loading;
  const parser = new treeSitter.Parser().setLanguage(language);
  const tree = parser.parse(text);
  parser.delete();
  if (!tree) throw new Error(`The parser for ${grammar} did not start.`);
  return { grammar, language, root: tree.rootNode, [Symbol.dispose]: () => tree.delete() };
}

async function loadLanguage(grammar: Grammar): Promise<Language> {
  started ??= treeSitter.Parser.init();
  await started;
  const { resolve } = createRequire(import.meta.url);
  return treeSitter.Language.load(resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${grammar}.wasm`));
}
