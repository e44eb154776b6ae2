export type Callback = (...inputs: unknown[]) => unknown;

/** Returns the function that replaces `owner[name]`. */
export type Wrap = (callback: Callback, name: string, owner?: object) => Callback;

/** Schemas, typed arrays and the like are not plain. */
export function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  return Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
}

/** Copies a gate, or some of its parts, and wraps every function in the copy. */
export function wrapCallbacks<Part>(part: Part, wrap: Wrap, name = "", owner?: object): Part {
  if (typeof part === "function") return wrap(part as Callback, name, owner) as Part;
  if (typeof part !== "object") return part;
  if (Array.isArray(part)) return part.map((each) => wrapCallbacks(each, wrap)) as Part;
  if (part instanceof Map) return new Map(Array.from(part, ([key, each]) => [key, wrapCallbacks(each, wrap)])) as Part;
  if (!isPlain(part) || "_zod" in part) return part;
  const copy: Record<string, unknown> = { ...part };
  for (const key in copy) if (typeof copy[key] !== "string") copy[key] = wrapCallbacks(copy[key], wrap, key, part);
  return copy as Part;
}
