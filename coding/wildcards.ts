/** Whether `text` matches `pattern`, where `*` matches any text. Unlike a regular expression, it never backtracks. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...pieces] = pattern.split("*");
  const last = pieces.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of pieces) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/** A set of the words in `list`, which keeps a table short. */
export const setOf = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/));
