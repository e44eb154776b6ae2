import type { AnyGate } from "../core/gate/types.ts";
import type { Action } from "../core/gate/values.ts";
import { clear, type Pass } from "./clear.ts";
import { type GateOptions, untyped } from "./options.ts";
import { Refusal } from "./refusal.ts";
import type { ActionOf, ArgsOf, ContextOf } from "./typed-gate.ts";

export interface GuardedCall<Runtime = unknown> {
  /** Give a refusal's `details.callId` back with `resumed`, in any process, to pick up its approval. */
  callId?: string;
  resumed?: boolean;
  /** Names the model's message, if its provider numbers each one's calls anew. Give it again on resuming. */
  turn?: string;
  signal?: AbortSignal;
  /** Handed to the tool and to every callback. */
  runtime?: Runtime;
}

/** Runs `tool` on a pass, and reports its move done however it ends. */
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
 * `tool`, run only when the gate passes the call and only with the arguments that it checked. Otherwise the result is a
 * `Refusal`. Unless `waitMs` says otherwise, a call waits for a person until its approval expires.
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
