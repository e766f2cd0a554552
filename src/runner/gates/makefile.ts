/** The plain rules and variables of a makefile. Conditionals are read as if every branch were taken. */
export interface Makefile {
  rules: Map<string, { needs: string[]; recipe: string[] }>;
  variables: Map<string, string>;
  includes: string[];
}

/** In the order that make looks for them. */
export const makefileNames = ["GNUmakefile", "makefile", "Makefile"];

export function parseMakefile(text: string): Makefile {
  const makefile: Makefile = { rules: new Map(), variables: new Map(), includes: [] };
  let recipes: string[][] = [];
  for (const line of text.replace(/\\\r?\n\s*/g, " ").split(/\r?\n/)) {
    if (line.startsWith("\t")) {
      for (const recipe of recipes) recipe.push(line.trim());
      continue;
    }
    const code = line.replace(/(?<!\\)#.*/, "").trim();
    const [, variable, value] = /^(?:export +|override +)?([\w.-]+) *[:?+!]*= *(.*)$/.exec(code) ?? [];
    const [, targets, needs = "", inline] = /^([^:=]+)::?([^;]*)(?:;(.*))?$/.exec(code) ?? [];
    if (variable) {
      makefile.variables.set(variable, `${makefile.variables.get(variable) ?? ""} ${value}`.trim());
      recipes = [];
    } else if (/^-?include /.test(code)) makefile.includes.push(...code.split(/\s+/).slice(1));
    else if (targets) {
      recipes = targets
        .trim()
        .split(/\s+/)
        .map((target) => {
          const rule = makefile.rules.get(target) ?? { needs: [], recipe: [] };
          makefile.rules.set(target, rule);
          rule.needs.push(...needs.split(/\s+/).filter(Boolean));
          if (inline) rule.recipe.push(inline.trim());
          return rule.recipe;
        });
    }
  }
  return makefile;
}
