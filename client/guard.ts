import type { AnyGate } from "../core/gate/types.ts";
import type { Action } from "../core/gate/values.ts";
import { clear, type Pass } from "./clear.ts";
import { type GateOptions, untyped } from "./options.ts";
import { Refusal } from "./refusal.ts";
import type { ActionOf, ArgsOf, ContextOf } from "./typed-gate.ts";

export interface GuardedCall<Runtime = unknown> {
  /** Identifies the call. Default: a random id, which a refusal reports as `details.callId`. */
  callId?: string;
  /** Set this, with the same `callId`, to continue a call that was waiting for a person. It works in any process. */
  resumed?: boolean;
  /** The id of the model's message, for providers that reuse call ids in each message. Pass the same id on resuming. */
  turn?: string;
  /** Cancels the wait for the gate, a callback or a person. The call then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Any value, which is passed to the tool and to every callback. */
  runtime?: Runtime;
}

/** Runs `tool` with a pass's arguments, and finishes the pass even if the tool throws. */
export async function runOn<Result>(
  pass: Pass,
  signal: AbortSignal | undefined,
  tool: (args: Pass["args"]) => Result,
): Promise<Awaited<Result>> {
  try {
    signal?.throwIfAborted();
    return await tool(pass.args);
  } finally {
    await pass.finish();
  }
}

/**
 * Wraps `tool` so that it runs only when the gate passes the call, and only with the arguments that were checked.
 * Otherwise the result is a `Refusal`. Exceptions from the tool itself are not caught.
 *
 * The arguments must be one object of JSON data, so a call with a `Date` or `NaN` is refused. `options.action` is the
 * action's name at the gate. By default, a call that needs a person waits until its approval expires.
 */
export function guard<
  G extends AnyGate,
  const Name extends ActionOf<G>["name"],
  Result,
  Context extends ContextOf<G>,
  Runtime = unknown,
  Own extends object = Action["args"],
>(
  tool: (args: ArgsOf<G, Name, Own>, call: GuardedCall<Runtime>) => Result,
  options: GateOptions<G, Runtime, Context> & { action: Name },
): (args: ArgsOf<G, Name, Own>, call?: GuardedCall<Runtime>) => Promise<Awaited<Result> | Refusal> {
  const settings = { ...untyped<G, Runtime, Context>(options), waitMs: options.waitMs ?? Infinity };
  return async (args, call = {}): Promise<Awaited<Result> | Refusal> => {
    const attempt = { ...call, name: options.action, args, runtime: call.runtime as Runtime };
    const outcome = await clear(settings, attempt);
    if (!(outcome instanceof Refusal))
      return await runOn(outcome, call.signal, (checked) => tool(checked as typeof args, call));
    call.signal?.throwIfAborted();
    return outcome;
  };
}
