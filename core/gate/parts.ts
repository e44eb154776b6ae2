import type { Action, Awaitable, Environment, Features, Metadata } from "./values.ts";

export interface Supplied {
  kind: "supplied";
  version: string;
}

/**
 * Declares that the caller runs this part (hypotheses, model or validator) and sends its result in the check. The
 * caller's key needs the `evidence` scope, and the check must repeat `version` in its `versions` field.
 * A supplied model may add `probePredictions[probe][hypothesis]`, with a last row for the no-op. A trajectory may be
 * sent as `{"base64": "…"}` of little-endian doubles, which is faster to parse than an array.
 */
export function supplied({ version }: { version: string }): Supplied {
  return { kind: "supplied", version };
}

export interface Remote {
  kind: "remote";
  version: string;
  /** A URL, or a function of the worker's environment that returns a URL or a service binding. */
  url: string | ((env: Environment) => unknown);
  /** Extra request headers. Use a function to read a secret from the worker's environment. */
  headers?: Record<string, string> | ((env: Environment) => Record<string, string>);
}

/**
 * Declares that this part (hypotheses, model or validator) is an HTTP service, which gets one JSON POST for each check.
 * It must reply within the gate's `timeoutMs` with status 200 and at most 8 MiB, or the check gets ASK. Redirects are
 * not followed. The reply must repeat `version`, which you must change whenever the service's code changes.
 */
export function remote({ version, url, headers }: Omit<Remote, "kind">): Remote {
  return { kind: "remote", version, url, headers };
}

export interface Learned<A = Action, Context = unknown> {
  kind: "learned";
  version: string;
  features: (action: A, context: Context, metadata: Metadata) => Awaitable<Features>;
}

/** The call signature is never used. It makes TypeScript infer the gate's `actions` before it checks `learned(…)`. */
interface Deferred<A, Context> extends Learned<A, Context> {
  (never: never): never;
}

/** A validator that calibration fits to the features of labelled episodes. */
export function learned<A = Action, Context = unknown>({
  version,
  features,
}: Omit<Learned<A, Context>, "kind">): Deferred<A, Context> {
  return { kind: "learned", version, features } as Deferred<A, Context>;
}
