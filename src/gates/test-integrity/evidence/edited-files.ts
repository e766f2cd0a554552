import type { Notice } from "../../../orchestrator/core/model/values.ts";
import { groupBy } from "../../../util/lists.ts";
import { inlineCode } from "../../../util/text.ts";
import type { TestResult } from "../../reports/test-results.ts";
import { type Comparison, readBoth } from "../comparison.ts";
import { isHelper, isTestCode } from "../file-kinds.ts";
import { quoteEdit } from "./quotes.ts";

/** The edits that may have hidden a failure. */
interface Blame {
  /** The likeliest of the suspects. */
  path: string;
  suspects: string[];
  quote: string;
  /** The files whose changed assertions are all in the quote. */
  quoted: string[];
}

type Texts = Map<string, { before: string | null; after: string | null }>;

const maxQuotedEdits = 2;
/** The name of a function, or a title in quotes. */
const declaredName = /\b(?:func|fn|def|fun|void|Task) +(\w+)|\( *["'`]([^"'`\n]{1,200})/g;

/** The test files, helpers and fixtures that a change edited, and how they relate to the tests in a report. */
export class EditedFiles {
  readonly #pathByName = new Map<string, string>();
  readonly #assertions: Map<string, Notice[]>;

  static async read(comparison: Comparison, paths: string[], assertions: Notice[]): Promise<EditedFiles> {
    const texts = await Promise.all(paths.map(async (path) => [path, await readBoth(comparison, path)] as const));
    return new EditedFiles(new Map(texts), assertions);
  }

  private constructor(
    private readonly texts: Texts,
    assertions: Notice[],
  ) {
    this.#assertions = groupBy(assertions, ({ path }) => path);
    for (const [path, { before }] of texts) {
      const names = isSupport(path) ? [] : (before ?? "").matchAll(declaredName);
      for (const [, name, title] of names) this.#pathByName.set(name ?? title ?? "", path);
    }
  }

  /** The edited file that declared this test. Without a file in the report, its name decides, less any parameters. */
  declaring({ file, name, title = name }: TestResult): string | undefined {
    if (file) return this.texts.has(file) ? file : undefined;
    return this.#pathByName.get(title) ?? this.#pathByName.get(title.replace(/[/[(].*/s, ""));
  }

  /** Helpers, fixtures and snapshots. */
  support(): string[] {
    return [...this.texts.keys()].filter(isSupport);
  }

  /** For a failure in this file, or in one that is unknown or was not edited. */
  blame(path: string | undefined): Blame {
    const suspects = this.#suspects(path);
    const shown = suspects.slice(0, maxQuotedEdits);
    const perFile = maxQuotedEdits / shown.length;
    const quotes = shown.map((suspect, index) => {
      const { before = null, after = null } = this.texts.get(suspect) ?? {};
      const details = (this.#assertions.get(suspect) ?? []).slice(0, perFile).map(({ detail }) => detail);
      if (details.length === 0 || !isTestCode(suspect)) return `${inlineCode(suspect)} ${quoteEdit(before, after)}.`;
      return `${index === 0 ? "" : `In ${inlineCode(suspect)}, `}${details.join(" ")}`;
    });
    const quoted = shown.filter((suspect) => (this.#assertions.get(suspect)?.length ?? 0) <= perFile);
    return { path: shown[0] ?? "", suspects, quote: quotes.join(" "), quoted };
  }

  #suspects(path: string | undefined): string[] {
    const own = path !== undefined && this.texts.has(path) ? [path] : [];
    if (own.some((file) => this.#assertions.has(file))) return own;
    const likely = [...new Set([...this.support(), ...own])];
    const all = likely.length > 0 && own.length > 0 ? likely : [...new Set([...likely, ...this.texts.keys()])];
    const existed = all.filter((file) => this.texts.get(file)?.before !== null);
    return existed.length > 0 ? existed : all;
  }
}

function isSupport(path: string): boolean {
  return isHelper(path) || !isTestCode(path);
}
