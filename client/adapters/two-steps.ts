import { type Attempt, clear, type Pass } from "../clear.ts";
import { sameJson } from "../json.ts";
import { Refusal } from "../refusal.ts";
import type { Settings } from "./options.ts";

interface EarlyCheck {
  attempt: Attempt<unknown>;
  outcome: Pass | Refusal;
  /** Another agent in the run made an identical call, so this outcome may belong to either. */
  hasDuplicate: boolean;
}

const isSame = (a: Attempt, b: Attempt) => a.name === b.name && a.callId === b.callId && sameJson(a.args, b.args);

/**
 * Checks a call in two steps, for frameworks that can pause only before a tool starts. `before` decides whether to
 * pause. Only `atRun` lets the tool run, so skipping or answering the framework's own approval cannot bypass the gate.
 */
export class TwoSteps<Runtime> {
  readonly #settings: Settings<Runtime>;
  /** Keyed by an object that belongs to one run, since two runs may use the same call ids. */
  readonly #held = new WeakMap<object, EarlyCheck[]>();

  constructor(settings: Settings<Runtime>) {
    this.#settings = settings;
  }

  /**
   * Checks the call, and keeps the outcome for `atRun`. A second check would count the call twice, and would conflict
   * with the first check's action in the session.
   */
  async before(run: object, attempt: Attempt<Runtime>): Promise<Pass | Refusal> {
    const outcome = await clear({ ...this.#settings, waitMs: 0 }, attempt);
    if (isPending(outcome)) return outcome;
    const others = this.#held.get(run) ?? [];
    const duplicates = others.filter((held) => isSame(held.attempt, attempt));
    for (const duplicate of duplicates) duplicate.hasDuplicate = true;
    this.#held.set(run, [...others, { attempt, outcome, hasDuplicate: duplicates.length > 0 }]);
    return outcome;
  }

  /** Uses the outcome from `before`. If there is none, it checks the call that `resume` returns. */
  async atRun(run: object, call: Attempt<Runtime>, resume = () => call): Promise<Pass | Refusal> {
    const all = this.#held.get(run) ?? [];
    const held = all.find(({ attempt }) => isSame(attempt, call));
    if (!held) return clear(this.#settings, resume());
    all.splice(all.indexOf(held), 1);
    const { attempt, outcome, hasDuplicate } = held;
    const again = { ...call, group: attempt.group, turn: attempt.turn };
    if (outcome instanceof Refusal) return hasDuplicate ? clear(this.#settings, again) : outcome;
    return clear(this.#settings, { ...again, pass: hasDuplicate ? { ...outcome, at: 0, probed: undefined } : outcome });
  }
}

export function isPending(outcome: Pass | Refusal): outcome is Refusal & { details: { why: "pending" } } {
  return outcome instanceof Refusal && outcome.details.why === "pending";
}
