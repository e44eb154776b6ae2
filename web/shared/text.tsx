import { h } from "preact";
import { codeOf, spelledOut, splitAtUnseen } from "./unseen.ts";

export { spelledOut };

/** More marks than this would be slow to draw. */
const MOST_MARKS = 1000;

interface TextProps {
  /** An element to put around it. */
  as?: "h1" | "h2" | "h3" | "p" | "strong" | "code";
  children: string;
}

/** Someone else's text. It cannot reorder what is around it, and a character that would not show is spelled out. */
export function Text({ as, children }: TextProps) {
  const parts = splitAtUnseen(children);
  const text = (
    <bdi dir="ltr" class="text">
      {parts.length > 2 * MOST_MARKS
        ? spelledOut(children)
        : parts.map((part, position) => (position % 2 ? <mark class="unseen">{codeOf(part)}</mark> : part))}
    </bdi>
  );
  return as ? h(as, null, text) : text;
}
