import { paragraphs } from "../../util/text.ts";
import { table } from "../messages/safe.ts";
import { orchestrate } from "../messages/words.ts";
import type { Reply, TypedCommand } from "../orders/order.ts";

export function help(all: () => TypedCommand[]): TypedCommand {
  return {
    name: "help",
    takes: "nothing",
    hasOptions: false,
    summary: "Shows this list.",
    synonyms: ["?"],
    timing: "at-once",
    act: async (): Promise<Reply> => ({
      answer: paragraphs(
        table(
          ["Command", "What it does"],
          all().map((each) => [usageOf(each), each.summary]),
        ),
        "A command that sets agents to work also takes `--agent NAME`, `--model NAME` and `--budget USD`.",
      ),
    }),
  };
}

export function usageOf({ name, takes }: TypedCommand): string {
  return orchestrate(`${name} ${takes === "nothing" ? "" : takes}`);
}
