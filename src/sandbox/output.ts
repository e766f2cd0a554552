import type { Secrets } from "../util/secrets.ts";
import { clip, tail } from "../util/text.ts";
import type { Launch } from "./launch.ts";

export const maxOutputBytes: number = 8 * 2 ** 20;
export const maxLineBytes: number = 4 * 2 ** 20;

export interface Output {
  write(stream: "stdout" | "stderr", chunk: string): void;
  /** All that was written, or its start and its end. */
  end(): string;
}

/** Masks a process's output and passes it to the listeners, in bounded memory. */
export function collectOutput(secrets: Secrets, { onLine, onOutput }: Pick<Launch, "onLine" | "onOutput">): Output {
  const maskers = { stdout: secrets.masker(), stderr: secrets.masker() };
  const lines = onLine && splitLines(onLine);
  const half = maxOutputBytes / 2;
  let totalBytes = 0;
  let start: string | null = null;
  // Keep the tail in two alternating buffers, to avoid copying it on each write.
  let [earlier, recent] = ["", ""];

  function add(stream: "stdout" | "stderr", text: string): void {
    if (text === "") return;
    totalBytes += Buffer.byteLength(text);
    recent += text;
    if (totalBytes <= maxOutputBytes) {
      onOutput?.(text);
    } else if (start === null) {
      start = clip(recent, half, "");
      onOutput?.(`\n[cut: the live log shows the first ${maxOutputBytes / 2 ** 20} MiB]\n`);
    }
    if (start !== null && recent.length > half) [earlier, recent] = [recent, ""];
    if (stream === "stdout") lines?.write(text);
  }

  return {
    write: (stream, chunk) => add(stream, maskers[stream].write(chunk)),
    end(): string {
      add("stdout", maskers.stdout.end());
      add("stderr", maskers.stderr.end());
      lines?.end();
      if (start === null) return recent;
      const mark = `\n[cut: ${totalBytes} bytes in all, and the limit is ${maxOutputBytes}]\n`;
      return start + mark + tail(earlier + recent, half - mark.length, "");
    },
  };
}

function splitLines(onLine: (line: string) => void): { write(text: string): void; end(): void } {
  let line = "";
  const flush = (): void => {
    const whole = line.endsWith("\r") ? line.slice(0, -1) : line;
    line = "";
    // A UTF-16 unit takes three bytes at most, so short lines need no measuring.
    onLine(whole.length * 3 > maxLineBytes ? clip(whole, maxLineBytes) : whole);
  };
  return {
    write(text: string): void {
      for (const [index, piece] of text.split("\n").entries()) {
        if (index > 0) flush();
        if (line.length <= maxLineBytes) line += piece;
      }
    },
    end(): void {
      if (line !== "") flush();
    },
  };
}
