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

/** Quotes a name and escapes all but ASCII, so that names which look alike can be told apart. */
export function spelling(name: string): string {
  return JSON.stringify(name).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Warns about the first few pairs of near-identical names. `kind` is plural, such as "doers". */
export function lookalikes(kind: string, names: ReadonlySet<string> | ReadonlyMap<string, unknown>): string[] {
  const warnings: string[] = [];
  // There may be a million groups, so names that are already normalised are not stored again.
  const firstByKey = new Map<string, string>();
  for (const name of names.keys()) {
    const key = keyOf(name);
    if (key === name) continue;
    const other = names.has(key) ? key : firstByKey.get(key);
    if (other === undefined) firstByKey.set(key, name);
    else if (warnings.length === MOST_PAIRS)
      return [...warnings, `More ${kind} differ only in case, padding or Unicode form.`];
    else {
      warnings.push(
        `The ${kind} ${spelling(other)} and ${spelling(name)} differ only in case, padding or Unicode form, and count as two. If they are the same, use one spelling.`,
      );
    }
  }
  return warnings;
}
