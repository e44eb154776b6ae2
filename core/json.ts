/** Replaces infinities with strings, copying only the objects that contain one. It is faster than a JSON replacer. */
function infinitiesAsText(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return typeof value === "number" ? wireNumber(value) : value;
  if (Array.isArray(value)) {
    let copy: unknown[] | undefined;
    for (let position = 0; position < value.length; position++) {
      const item = infinitiesAsText(value[position]);
      if (Object.is(item, value[position])) continue;
      copy ??= value.slice();
      copy[position] = item;
    }
    return copy ?? value;
  }
  const record = value as Record<string, unknown>;
  if (typeof record.toJSON === "function") return infinitiesAsText(record.toJSON());
  let copy: Record<string, unknown> | undefined;
  for (const key in record) {
    const item = infinitiesAsText(record[key]);
    if (Object.is(item, record[key])) continue;
    copy ??= { ...record };
    copy[key] = item;
  }
  return copy ?? value;
}

/** `JSON.stringify` that writes infinities as "Infinity" and "-Infinity" instead of null. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(infinitiesAsText(value), undefined, indent);
}

export function wireNumber(value: number): number | string {
  return value === Infinity || value === -Infinity ? String(value) : value;
}

/** Reads a number, "Infinity" or "-Infinity". Anything else gives NaN. */
export function fromWire(value: unknown): number {
  if (typeof value === "number") return value;
  return value === "Infinity" ? Infinity : value === "-Infinity" ? -Infinity : NaN;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
