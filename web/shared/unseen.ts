// Control characters, bidi marks, zero-width and tag characters, fillers, and every space except the ordinary one. CRLF
// is allowed, but a lone carriage return is not, because it makes a terminal overwrite the line.
const UNSEEN = /(?![ \n\t]|\r\n)[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/u;

// Joiners and variation selectors are allowed within a real emoji. Any others could carry hidden text.
const EMOJI = String.raw`\p{Emoji_Presentation}\uFE0F(?!\u200D)|\p{Extended_Pictographic}\uFE0E|\p{RGI_Emoji}`;
const EMOJI_OR_UNSEEN = new RegExp(String.raw`(?=[^\x20-\x7E]|[#*\d]\uFE0F)(?:${EMOJI}|(${UNSEEN.source}))`, "gv");

/** Splits text so that even indexes have visible text, and each odd index has one invisible character. */
export function splitAtUnseen(text: string): string[] {
  if (!UNSEEN.test(text)) return [text];
  const parts: string[] = [];
  let from = 0;
  for (const { 1: unseen, index } of text.matchAll(EMOJI_OR_UNSEEN)) {
    if (unseen === undefined) continue;
    parts.push(text.slice(from, index), unseen);
    from = index + unseen.length;
  }
  return [...parts, text.slice(from)];
}

export const hasUnseen = (text: string) => splitAtUnseen(text).length > 1;

export const codeOf = (character: string) =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/**
 * Replaces invisible characters with their codes, for places that allow no markup, such as a title or a chart label.
 */
export function spelledOut(text: string): string {
  return splitAtUnseen(text)
    .map((part, position) => (position % 2 ? `⟨${codeOf(part)}⟩` : part))
    .join("");
}
