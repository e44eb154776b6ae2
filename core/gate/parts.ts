import type { Action, Awaitable, Environment, Features, Metadata } from "./values.ts";

export interface Supplied {
  kind: "supplied";
  version: string;
}

/** A part that a trusted harness runs; its result arrives in the request. */
export function supplied({ version }: { version: string }): Supplied {
  return { kind: "supplied", version };
}

export interface Remote {
  kind: "remote";
  version: string;
  /** An address, or a function of the environment that gives an address or a service binding. */
  url: string | ((env: Environment) => unknown);
  headers?: Record<string, string> | ((env: Environment) => Record<string, string>);
}

/** A part that the gate calls with one POST per check. */
export function remote({ version, url, headers }: Omit<Remote, "kind">): Remote {
  return { kind: "remote", version, url, headers };
}

export interface Learned<A = Action, Context = unknown> {
  kind: "learned";
  version: string;
  features: (action: A, context: Context, metadata: Metadata) => Awaitable<Features>;
}

/** TypeScript infers a gate's `actions` before it looks into a call only if that call seems to give a function. */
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
