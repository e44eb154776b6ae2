import { messageOf } from "../../core/errors.ts";
import { readSetting } from "../../core/worker-settings.ts";
import type { Env } from "../env.ts";
import { isRecent, within } from "../time.ts";

/**
 * The version of the messages between a worker and its objects. Raise it with any change, so that versions cannot mix.
 */
export const PROTOCOL = 3;

export const CALL_TIMEOUT_MS = 3000;

/** The longest pause before each retry. */
const PAUSES_MS = [50, 200];

export class StorageUnavailable extends Error {}

export type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

/**
 * Maps each retryable method to the method to call on a retry. A failed try may still arrive, after the caller's next
 * call. So never list a method that sets state or releases a hold, since it could undo that later call.
 */
type Retries<T> = Map<string, keyof T & string>;

export const idempotent = <T>(...methods: (keyof T & string)[]): Retries<T> =>
  new Map(methods.map((name) => [name, name]));

/** Whether a call was interrupted, as by a deploy, so that a retry may succeed. Retrying would make overload worse. */
export function wasInterrupted(error: unknown): boolean {
  const cause = error instanceof StorageUnavailable ? error.cause : error;
  const { retryable, durableObjectReset, overloaded } = (cause ?? {}) as Record<string, unknown>;
  return (retryable === true || durableObjectReset === true) && overloaded !== true;
}

interface Stub {
  call(protocol: number, method: string, args: unknown[]): Promise<unknown>;
}

/** Creates a stub, with the given settings for the runtime's own retries. */
export type StubMaker = (retry: DurableObjectRetryOptions) => unknown;

/**
 * Wraps an object's methods with a timeout and retries. Each try uses a new stub, since one that has thrown stays
 * broken.
 */
export function reach<T>(what: string, stub: StubMaker, retries: Retries<T>, timeoutMs = CALL_TIMEOUT_MS): Remote<T> {
  const call = async (first: string, args: unknown[]) => {
    const began = Date.now();
    const again = retries.get(first);
    // The runtime retries only calls that never arrived, which is safe for methods that we cannot retry ourselves.
    const retry = again ? { maxRetries: 0 } : { timeoutMs: Math.min(timeoutMs, CALL_TIMEOUT_MS) };
    for (let tries = 0, method = first, leftMs = timeoutMs; ; tries++) {
      try {
        return await within(leftMs, "it", (stub(retry) as Stub).call(PROTOCOL, method, args));
      } catch (error) {
        const pauseMs = (PAUSES_MS[tries] ?? Infinity) * (0.5 + Math.random() / 2);
        if (!again || !wasInterrupted(error) || !isRecent(began, timeoutMs - pauseMs)) {
          throw new StorageUnavailable(`${what} is unavailable: ${messageOf(error)}`, { cause: error });
        }
        leftMs = Math.round(began + timeoutMs - Date.now() - pauseMs);
        method = again;
        await scheduler.wait(pauseMs);
      }
    }
  };
  const get =
    (_: unknown, method: string) =>
    (...args: unknown[]) =>
      call(method, args);
  return new Proxy({}, { get }) as Remote<T>;
}

export function namespace(env: Env, binding: "GATES" | "LEDGER" | "SESSIONS" | "APPROVALS"): DurableObjectNamespace {
  const jurisdiction = readSetting(env, "MARGINGATE_JURISDICTION");
  return jurisdiction ? env[binding].jurisdiction(jurisdiction) : env[binding];
}

/**
 * Without a location hint, an object stays forever near its first caller, who may be an operator on another continent.
 */
export function inHomeRegion(env: Env, binding: "GATES" | "APPROVALS", name: string): StubMaker {
  return (retry) => {
    const locationHint = readSetting(env, "MARGINGATE_LOCATION");
    return namespace(env, binding).getByName(name, { locationHint, retry });
  };
}
