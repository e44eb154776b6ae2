import { abandon, isThenable } from "../gate/expect.ts";

/** Calls `each` with 0 to `count` − 1. The result is a promise only if one of the calls returned a promise. */
export function gather(count: number, each: (at: number) => unknown): unknown[] | Promise<unknown[]> {
  const results = new Array<unknown>(count);
  let waits = false;
  try {
    for (let at = 0; at < count; at++) {
      const result = each(at);
      results[at] = result;
      waits ||= isThenable(result);
    }
  } catch (error) {
    results.forEach(abandon);
    throw error;
  }
  return waits ? Promise.all(results) : results;
}
