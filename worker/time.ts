export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function iso(time: number): string {
  return new Date(time).toISOString();
}

/** Also false for a time in the future, since its real age is unknown after the clock steps back. */
export function isRecent(time: number, ms: number): boolean {
  const age = Date.now() - time;
  return age >= 0 && age < ms;
}

export async function within<T>(ms: number, what: string, pending: PromiseLike<T>): Promise<T> {
  const expiry = Promise.withResolvers<never>();
  const timer = setTimeout(() => expiry.reject(new Error(`${what} did not answer within ${ms} ms`)), ms);
  try {
    return await Promise.race([pending, expiry.promise]);
  } finally {
    clearTimeout(timer);
  }
}
