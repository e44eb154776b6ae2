import { messageOf } from "../../core/errors.ts";
import { readSetting } from "../../core/worker-settings.ts";
import type { Env } from "../env.ts";
import { isRecent, within } from "../time.ts";

/** Of all that passes between a worker and its objects. Raise it with any change: two versions refuse each other. */
export const PROTOCOL = 2;

export const CALL_TIMEOUT_MS = 3000;

/** Before each try after the first, at most. */
const PAUSES_MS = [50, 200];

export class StorageUnavailable extends Error {}

export type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

/**
 * By method: the one to call when it is tried again. A try that failed may yet arrive, after whatever its caller does
 * next. So nothing is listed that sets a state or gives up a hold: it could undo a later one.
 */
type Retries<T> = Map<string, keyof T & string>;

export const idempotent = <T>(...methods: (keyof T & string)[]): Retries<T> =>
  new Map(methods.map((name) => [name, name]));

/** Whether a call was cut off, as by a deploy, and another may well get through. Overload is only made worse by that. */
export function wasInterrupted(error: unknown): boolean {
  const cause = error instanceof StorageUnavailable ? error.cause : error;
  const { retryable, durableObjectReset, overloaded } = (cause ?? {}) as Record<string, unknown>;
  return (retryable === true || durableObjectReset === true) && overloaded !== true;
}

interface Stub {
  call(protocol: number, method: string, args: unknown[]): Promise<unknown>;
}

/** Makes a stub, for which the runtime's own retries are as given. */
export type StubMaker = (retry: DurableObjectRetryOptions) => unknown;

/** Every call gets a time limit, and every try a new stub: one that has thrown stays broken, and none outlives its request. */
export function reach<T>(what: string, stub: StubMaker, retries: Retries<T>, timeoutMs = CALL_TIMEOUT_MS): Remote<T> {
  const call = async (first: string, args: unknown[]) => {
    const began = Date.now();
    const again = retries.get(first);
    // The runtime retries only a call that never arrived. That suits those that we may not repeat, until we give up.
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

/** Without a hint, an object stays for good near whoever first called it, who may be an operator on another continent. */
export function atHome(env: Env, binding: "GATES" | "APPROVALS", name: string): StubMaker {
  return (retry) => {
    const locationHint = readSetting(env, "MARGINGATE_LOCATION");
    return namespace(env, binding).getByName(name, { locationHint, retry });
  };
}
