import type { AnyGate } from "../../core/gate/types.ts";
import type { Action } from "../../core/gate/values.ts";
import { type GateOptions, untyped } from "../options.ts";
import type { ActionOf, ArgsOf, ContextOf, Exactly, ListedName } from "../typed-gate.ts";

export interface AdapterOptions<G extends AnyGate = AnyGate, Runtime = unknown, Context = ContextOf<G>>
  extends GateOptions<G, Runtime, Context> {
  /**
   * Whether a call that needs a person pauses the run. Default: true. If false, the call waits as it does in `guard`.
   */
  pause?: boolean;
}

export type Settings<Runtime> = GateOptions<AnyGate, Runtime> & { pause: boolean };

export function settingsOf<G extends AnyGate, Runtime, Context>(
  options: AdapterOptions<G, Runtime, Context>,
): Settings<Runtime> {
  const { pause = true, waitMs = pause ? 0 : Infinity } = options;
  return { ...untyped<G, Runtime, Context>(options), pause, waitMs };
}

/**
 * `unknown` if the gate has an action with this name and these arguments. Otherwise it is a type that no tool
 * satisfies, whose key appears in the compiler's error as an explanation.
 */
export type MatchesAction<G extends AnyGate, Name, Input> = string extends Name
  ? unknown
  : Name extends ListedName<ActionOf<G>>
    ? [Input] extends [ArgsOf<G, Name> & Exactly<Input, ArgsOf<G, Name>>]
      ? unknown
      : { "its arguments must be those of the gate's action": ArgsOf<G, Name> }
    : string extends ActionOf<G>["name"]
      ? unknown
      : { "its name must be one of the gate's actions": Action["name"] & ActionOf<G>["name"] };
