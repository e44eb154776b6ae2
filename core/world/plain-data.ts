/**
 * Freezes a state or move, and returns a key that is equal exactly when the data is equal. It throws on anything but
 * JSON data: two different Sets would both serialise as `{}`, and the search would confuse their states.
 */
export function freezeAndKey(value: unknown, what: string): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (value === null || typeof value === "boolean" || Number.isFinite(value)) return String(value);
  if (Array.isArray(value)) return `[${Array.from(Object.freeze(value), (item) => freezeAndKey(item, what)).join()}]`;
  if (typeof value === "object" && [Object.prototype, null].includes(Object.getPrototypeOf(value))) {
    const fields = Object.entries(Object.freeze(value)).filter(([, item]) => item !== undefined);
    return `{${fields
      .map(([key, item]) => `${JSON.stringify(key)}:${freezeAndKey(item, what)}`)
      .sort()
      .join()}}`;
  }
  const found = typeof value === "object" ? value.constructor?.name : String(value);
  throw new TypeError(`${what} must be plain JSON data, but contains ${found}`);
}
