import { formatDuration } from "../util/text.ts";
import { say } from "./terminal.ts";

/** Lines of progress on stderr. In a terminal, a running clock below them shows that a silent step is still alive. */
export class Progress implements Disposable {
  readonly #timer = process.stderr.isTTY ? setInterval(() => this.#tick(), 1000).unref() : undefined;
  #since = Date.now();
  #isClockShown = false;

  readonly say = (line: string): void => {
    this.#clear();
    say(line);
    this.#since = Date.now();
  };

  #tick(): void {
    this.#clear();
    const seconds = Math.round((Date.now() - this.#since) / 1000);
    this.#isClockShown = seconds > 1;
    if (this.#isClockShown) process.stderr.write(`  … ${formatDuration(seconds * 1000)}`);
  }

  #clear(): void {
    if (this.#isClockShown) process.stderr.write("\r\x1b[K");
    this.#isClockShown = false;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.#clear();
  }
}
