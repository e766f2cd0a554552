import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** A file's text with `\n` line ends. It is UTF-8 unless a byte order mark says UTF-16. */
export function decode(content: string | Uint8Array): string {
  const text = typeof content === "string" ? content : legacyHookDecode(content);
  return text.replace(/^\uFEFF+/, "").replace(/\r\r?\n|\r/g, "\n");
}

/** Whether a U+FFFD in the text may stand for invalid bytes. A file with zero bytes is UTF-16. */
export function hasInvalidBytes(content: string | Uint8Array): boolean {
  return typeof content !== "string" && !isUtf8(content) && !content.includes(0);
}
