/** Without the characters that show as nothing. Those that join an emoji or shape a script's letters stay. */
export function withoutInvisible(text: string): string {
  return text.replace(/(?:[\p{Cf}\p{Default_Ignorable_Code_Point}]|[^\P{Cc}\n\t])+/gu, (run: string, index: number) => {
    const followsAscii = (text.codePointAt(index - 1) ?? 0) < 0x80 && text[index + run.length] !== "\u20e3";
    return !followsAscii && /^\ufe0f?[\u200c\u200d]?$/u.test(run) ? run : "";
  });
}

/** Code stays as it is, but for the two blocks of Unicode that can spell out whole sentences unseen. */
export function withoutSmuggled(code: string): string {
  return code.replace(/[\u{e0000}-\u{e01ef}]/gu, "");
}
