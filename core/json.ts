/** Copies only what leads to an infinity. Several times faster than giving `JSON.stringify` a replacer. */
function spellInfinities(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return typeof value === "number" ? wireNumber(value) : value;
  if (Array.isArray(value)) {
    let copy: unknown[] | undefined;
    for (let position = 0; position < value.length; position++) {
      const item = spellInfinities(value[position]);
      if (Object.is(item, value[position])) continue;
      copy ??= value.slice();
      copy[position] = item;
    }
    return copy ?? value;
  }
  const record = value as Record<string, unknown>;
  if (typeof record.toJSON === "function") return spellInfinities(record.toJSON());
  let copy: Record<string, unknown> | undefined;
  for (const key in record) {
    const item = spellInfinities(record[key]);
    if (Object.is(item, record[key])) continue;
    copy ??= { ...record };
    copy[key] = item;
  }
  return copy ?? value;
}

/** `JSON.stringify` that writes infinities as "Infinity" and "-Infinity" instead of null. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(spellInfinities(value), undefined, indent);
}

export function wireNumber(value: number): number | string {
  return value === Infinity || value === -Infinity ? String(value) : value;
}

/** A number as JSON carries it; NaN for anything else. */
export function fromWire(value: unknown): number {
  if (typeof value === "number") return value;
  return value === "Infinity" ? Infinity : value === "-Infinity" ? -Infinity : NaN;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
