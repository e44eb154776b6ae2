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

/**
 * Shows untrusted text. The text cannot reorder its surroundings, and invisible characters are shown by their codes.
 */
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
