import { type Attempt, clear, type Pass } from "../clear.ts";
import { sameJson } from "../json.ts";
import { Refusal } from "../refusal.ts";
import type { Settings } from "./options.ts";

interface Held {
  attempt: Attempt<unknown>;
  outcome: Pass | Refusal;
  /** Another agent of the run made a call just like it, so there is no telling whose outcome this is. */
  hasTwin: boolean;
}

const isSame = (a: Attempt, b: Attempt) => a.name === b.name && a.callId === b.callId && sameJson(a.args, b.args);

/**
 * For frameworks that can pause only before a tool starts. `before` finds out whether to, and `atRun` alone lets the
 * tool run, so that no way of skipping or answering the framework's own approval gets a call past the gate.
 */
export class TwoSteps<Runtime> {
  readonly #settings: Settings<Runtime>;
  /** By an object that belongs to one run, since two runs' call ids may be the same. */
  readonly #held = new WeakMap<object, Held[]>();

  constructor(settings: Settings<Runtime>) {
    this.#settings = settings;
  }

  /** The outcome is kept for `atRun`: a second check would count again, and find the first one's move in flight. */
  async before(run: object, attempt: Attempt<Runtime>): Promise<Pass | Refusal> {
    const outcome = await clear({ ...this.#settings, waitMs: 0 }, attempt);
    if (isPending(outcome)) return outcome;
    const others = this.#held.get(run) ?? [];
    const twins = others.filter((held) => isSame(held.attempt, attempt));
    for (const twin of twins) twin.hasTwin = true;
    this.#held.set(run, [...others, { attempt, outcome, hasTwin: twins.length > 0 }]);
    return outcome;
  }

  /** `resume` describes a call that `before` did not settle. */
  async atRun(run: object, call: Attempt<Runtime>, resume = () => call): Promise<Pass | Refusal> {
    const all = this.#held.get(run) ?? [];
    const held = all.find(({ attempt }) => isSame(attempt, call));
    if (!held) return clear(this.#settings, resume());
    all.splice(all.indexOf(held), 1);
    const { attempt, outcome, hasTwin } = held;
    const again = { ...call, group: attempt.group, turn: attempt.turn };
    if (outcome instanceof Refusal) return hasTwin ? clear(this.#settings, again) : outcome;
    return clear(this.#settings, { ...again, pass: hasTwin ? { ...outcome, at: 0, probed: undefined } : outcome });
  }
}

export function isPending(outcome: Pass | Refusal): outcome is Refusal & { details: { why: "pending" } } {
  return outcome instanceof Refusal && outcome.details.why === "pending";
}
