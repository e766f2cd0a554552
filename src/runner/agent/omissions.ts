import type { AgentCard } from "../../orchestrator/core/model/values.ts";
import { oneLine } from "../../util/mentions.ts";
import { clipMiddle } from "../../util/text.ts";
import type { Assignment } from "./assignment.ts";

const maxOnCard = 10;

/** What an agent runs without. Each sentence goes to its attempt's log, and by its card to the run's status. */
export class Omissions {
  readonly #sentences = new Set<string>();
  readonly #log: Assignment["onOutput"];

  constructor(log: Assignment["onOutput"]) {
    this.#log = log;
  }

  /** It may quote a file's name, which can be long and hold a newline. */
  add(text: string): void {
    const sentence = oneLine(clipMiddle(text, 1000));
    if (!this.#sentences.has(sentence)) this.#log(`Divisi: ${sentence}\n`);
    this.#sentences.add(sentence);
  }

  forCard(): Pick<AgentCard, "omissions"> {
    const omissions = [...this.#sentences];
    const rest = omissions.splice(maxOnCard).length;
    if (rest > 0) omissions.push(`The attempt's log names ${rest} more that the agent runs without.`);
    return omissions.length > 0 ? { omissions } : {};
  }
}
