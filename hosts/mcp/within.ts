/** Waits for the first of the promises, for `ms` at most, and leaves no timer behind. */
export async function within(ms: number, ...promises: Promise<unknown>[]): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  await Promise.race([late, ...promises]).finally(() => clearTimeout(timer));
}
