/** A file's text with `\n` line ends and no byte order mark. `lossy` says that some bytes were not valid. */
export function decode(content: string | Uint8Array): { text: string; lossy: boolean } {
  const { text, lossy } = typeof content === "string" ? { text: content, lossy: false } : decodeBytes(content);
  return { text: text.replace(/^\uFEFF+/, "").replace(/\r\r?\n|\r/g, "\n"), lossy };
}

function decodeBytes(bytes: Uint8Array): { text: string; lossy: boolean } {
  const encoding = encodingOf(bytes);
  try {
    return { text: new TextDecoder(encoding, { fatal: true }).decode(bytes), lossy: false };
  } catch {
    return { text: new TextDecoder(encoding).decode(bytes), lossy: true };
  }
}

/** With no mark, UTF-16 shows in the zero byte of the first character, which is ASCII. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || first === 0) return "utf-16be";
  return "utf-8";
}
