import { h } from "preact";

// Controls, bidi marks, zero-width and tag characters, fillers, and every space but the plain one.
const UNSEEN = /((?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

export const hasUnseen = (text: string) => UNSEEN.test(text);

const codeOf = (character: string) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** For places that take no markup, such as an option, a title or a chart's label. */
export function spelledOut(text: string): string {
  return text
    .split(UNSEEN)
    .map((part, position) => (position % 2 ? `⟨${codeOf(part)}⟩` : part))
    .join("");
}

interface TextProps {
  /** An element to put around it. */
  as?: "h1" | "h2" | "h3" | "p" | "strong" | "code";
  children: string;
}

/** Someone else's text. It cannot reorder what is around it, and a character that would not show is spelled out. */
export function Text({ as, children }: TextProps) {
  const parts = children.split(UNSEEN);
  const text = (
    <bdi dir="ltr" class="text">
      {parts.map((part, position) => (position % 2 ? <mark class="unseen">{codeOf(part)}</mark> : part))}
    </bdi>
  );
  return as ? h(as, null, text) : text;
}
