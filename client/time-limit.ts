import { GateError } from "./error.ts";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Waits for `work`, but rejects when `signal` aborts or `ms` passes, even if the work ignores its own signal. */
export async function within<Result>(
  what: string,
  ms: number,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Result,
): Promise<Awaited<Result>> {
  const aborted = () => new GateError("Aborted", `${what} was cancelled`, { cause: signal?.reason });
  if (signal?.aborted) throw aborted();
  const controller = new AbortController();
  const cancel = () => controller.abort(aborted());
  const expire = () =>
    controller.abort(
      new GateError("Timeout", `${what} timed out after ${ms} ms. Find out why it is slow, or allow more time`),
    );
  const timer = setTimeout(expire, Math.min(ms, LONGEST_TIMER_MS));
  signal?.addEventListener("abort", cancel);
  const stopped = new Promise<never>((_, reject) => {
    controller.signal.addEventListener("abort", () => reject(controller.signal.reason));
  });
  try {
    return await Promise.race([stopped, work(controller.signal)]);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", cancel);
  }
}
