// A gate's callbacks are checked at run time too: a truthy string or a forgotten `await` must not decide anything.

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === "function";
}

/** Stops a promise that nobody will await from crashing the process if it rejects. */
export function abandon(value: unknown): void {
  if (isThenable(value)) value.then(undefined, () => {});
}

function refuse(value: unknown, role: string, name: string, wanted: string): never {
  abandon(value);
  const got = isThenable(value) ? "a promise" : typeof value === "number" || value === null ? value : typeof value;
  throw new TypeError(`${role} "${name}" returned ${got} instead of ${wanted}`);
}

export function expectBoolean(value: unknown, role: string, name: string): boolean {
  return typeof value === "boolean" ? value : refuse(value, role, name, "a boolean");
}

export function expectNumber(value: unknown, role: string, name: string): number {
  return typeof value === "number" && !Number.isNaN(value) ? value : refuse(value, role, name, "a number");
}

export function expectText(value: unknown, role: string, name: string): string {
  return typeof value === "string" ? value : refuse(value, role, name, "a string");
}

export function expectList(value: unknown, length: number, what: string, each: string): unknown[] {
  if (Array.isArray(value) && value.length === length) return value;
  const got = Array.isArray(value) ? `${value.length} entries` : "no list";
  throw new TypeError(`${what}: expected one entry for each of ${length} ${each}, got ${got}`);
}
