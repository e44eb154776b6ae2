// Controls, bidi marks, zero-width and tag characters, fillers, and every space but the plain one. A Windows line end is
// a line end, but a carriage return by itself makes a terminal write over what came before.
const UNSEEN = /(?![ \n\t]|\r\n)[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/u;

// The joiners and selectors of a real emoji show, as the emoji. Any more of them could carry hidden text.
const EMOJI = String.raw`\p{Emoji_Presentation}\uFE0F(?!\u200D)|\p{Extended_Pictographic}\uFE0E|\p{RGI_Emoji}`;
const EMOJI_OR_UNSEEN = new RegExp(String.raw`(?=[^\x20-\x7E]|[#*\d]\uFE0F)(?:${EMOJI}|(${UNSEEN.source}))`, "gv");

/** Text that shows, at even positions; between each two, one character that would not. */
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

/** For places that take no markup, such as an option, a title or a chart's label. */
export function spelledOut(text: string): string {
  return splitAtUnseen(text)
    .map((part, position) => (position % 2 ? `⟨${codeOf(part)}⟩` : part))
    .join("");
}
