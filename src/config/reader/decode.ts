import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** A file's text with `\n` line ends and no byte order mark. */
export function decode(content: string | Uint8Array): string {
  const text = typeof content === "string" ? content : legacyHookDecode(content, fallbackEncoding(content));
  return text.replace(/^\uFEFF+/, "").replace(/\r\r?\n|\r/g, "\n");
}

/** YAML 1.2 (section 5.2) allows UTF-16 with no byte order mark, so existing files may rely on it. */
function fallbackEncoding([first, second]: Uint8Array): string {
  return second === 0 ? "utf-16le" : first === 0 ? "utf-16be" : "utf-8";
}

/** Whether a U+FFFD in the text may stand for invalid bytes. A file with zero bytes is UTF-16. */
export function hasInvalidBytes(content: string | Uint8Array): boolean {
  return typeof content !== "string" && !isUtf8(content) && !content.includes(0);
}
