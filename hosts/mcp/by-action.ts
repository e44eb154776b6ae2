import type { Action } from "../../client/index.ts";
import { actionDigest } from "../../core/decide/override.ts";

const CAPACITY = 10_000;

/** A map from actions, whatever the order of their arguments. When it is full, the oldest entry goes. */
export class ByAction<Value> {
  readonly #values = new Map<string | undefined, Value>();

  get(action: Action): Value | undefined {
    return this.#values.size === 0 ? undefined : this.#values.get(actionDigest(action));
  }

  set(action: Action, value: Value): void {
    const digest = actionDigest(action);
    if (digest !== undefined) this.#values.set(digest, value);
    if (this.#values.size > CAPACITY) this.#values.delete(this.#values.keys().next().value);
  }

  delete(action: Action): void {
    if (this.#values.size > 0) this.#values.delete(actionDigest(action));
  }
}
