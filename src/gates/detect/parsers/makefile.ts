/** The plain rules and variables of a makefile. Conditionals are read as if every branch were taken. */
export interface Makefile {
  rules: Map<string, MakeRule>;
  variables: Map<string, string>;
  /** The conditionals that enclose each variable or target's recipe. */
  conditions: Map<string, Set<string>>;
  includes: string[];
}

interface MakeRule {
  prerequisites: string[];
  recipe: string[];
}

/** In the order that make looks for them. */
export const makefileNames = ["GNUmakefile", "makefile", "Makefile"];

export function parseMakefile(text: string): Makefile {
  const makefile: Makefile = { rules: new Map(), variables: new Map(), conditions: new Map(), includes: [] };
  const open: string[] = [];
  let current: { target: string; rule: MakeRule; replaces: boolean }[] = [];

  function noteConditions(name: string): void {
    makefile.conditions.set(name, new Set([...(makefile.conditions.get(name) ?? []), ...open]));
  }

  function addToRecipes(line: string): void {
    for (const entry of current) {
      if (entry.replaces) entry.rule.recipe = [];
      entry.replaces = false;
      entry.rule.recipe.push(line.trim());
      noteConditions(entry.target);
    }
  }

  for (const line of text.replace(/\\\r?\n\s*/g, " ").split(/\r?\n/)) {
    const code = line.replace(/(?<!\\)#.*/, "").trim();
    const [, variable, operator = "", value] = /^(?:export +|override +)?([\w.-]+) *([:?+!]*)= *(.*)$/.exec(code) ?? [];
    const [, targets, colons, needs = "", inline] = /^([^:=]+)(::?)([^;]*)(?:;(.*))?$/.exec(code) ?? [];
    if (line.startsWith("\t")) addToRecipes(line);
    else if (/^ifn?(?:eq|def)\b/.test(code)) open.push(code);
    else if (/^else\b/.test(code)) open.push(`${open.pop()} ${code}`);
    else if (code === "endif") open.pop();
    else if (variable) {
      const adds = /[+?]/.test(operator) || open.length > 0 || value?.includes(`(${variable})`);
      const earlier = adds ? makefile.variables.get(variable) : "";
      makefile.variables.set(variable, `${earlier ?? ""} ${value}`.trim());
      noteConditions(variable);
      current = [];
    } else if (/^-?include /.test(code)) makefile.includes.push(...code.split(/\s+/).slice(1));
    else if (targets) {
      current = targets
        .trim()
        .split(/\s+/)
        .map((target) => {
          const rule = makefile.rules.get(target) ?? { prerequisites: [], recipe: [] };
          makefile.rules.set(target, rule);
          rule.prerequisites.push(...needs.split(/\s+/).filter(Boolean));
          return { target, rule, replaces: colons === ":" && open.length === 0 };
        });
      if (inline) addToRecipes(inline);
    }
  }
  return makefile;
}

/** `GO ?= go` and `GOTEST = $(GO) test` are both common. */
export function expandVariables(text: string, { variables }: Makefile): string {
  const once = (line: string): string => line.replace(/\$[({](\w+)[)}]/g, (use, name) => variables.get(name) ?? use);
  return once(once(once(text)));
}

export const makeProgram = /^(?:g?make|\$[({]MAKE[)}])$/;

export interface MakeCall {
  folder: string;
  /** The first of these that exists is read. */
  files: string[];
  goals: string[];
}

export function parseMakeCall(args: string[]): MakeCall {
  const option = (flag: string): string | undefined => args.find((_, at) => args[at - 1] === flag);
  const file = option("-f");
  return {
    folder: option("-C") ?? "",
    files: file ? [file] : makefileNames,
    goals: args.filter((word, at) => !/^-|=|^\d+$/.test(word) && !/^-[Cf]$/.test(args[at - 1] ?? "")),
  };
}

/** The targets that a call names, or else the makefile's first. */
export function goalsOf({ goals }: MakeCall, { rules }: Makefile): string[] {
  return goals.length > 0 ? goals : [...rules.keys()].filter((name) => !name.startsWith(".")).slice(0, 1);
}
