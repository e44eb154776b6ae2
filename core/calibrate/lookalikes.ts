const MOST_PAIRS = 5;

/** Names with the same key differ only in case, padding or Unicode form. */
function keyOf(name: string): string {
  return name
    .normalize("NFKC")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .trim()
    .replace(/\s+/g, " ")
    .toLowerCase();
}

/** In quotes, with all but ASCII escaped, so that names which look the same do not. */
export function spelling(name: string): string {
  return JSON.stringify(name).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Warns of the first few pairs of names that were probably meant as one. `kind` is plural, such as "doers". */
export function lookalikes(kind: string, names: ReadonlySet<string> | ReadonlyMap<string, unknown>): string[] {
  const warnings: string[] = [];
  // Groups may be a million, so a name that is its own key is not kept twice.
  const firstByKey = new Map<string, string>();
  for (const name of names.keys()) {
    const key = keyOf(name);
    if (key === name) continue;
    const other = names.has(key) ? key : firstByKey.get(key);
    if (other === undefined) firstByKey.set(key, name);
    else if (warnings.length === MOST_PAIRS) return [...warnings, `More ${kind} differ in those ways only.`];
    else {
      warnings.push(
        `The ${kind} ${spelling(other)} and ${spelling(name)} differ only in case, padding or Unicode form, and count as two. If they are one, spell it one way.`,
      );
    }
  }
  return warnings;
}
