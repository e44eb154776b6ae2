import type { Attempt } from "../attempt.ts";
import { clear, type Pass } from "../clear.ts";
import { sameJson } from "../json.ts";
import { Refusal } from "../refusal.ts";
import type { Settings } from "./options.ts";

/** A pass that has waited longer than this behind other calls is about a world that may be gone. */
const FRESH_MS = 10_000;

type NamedAttempt<Runtime> = Attempt<Runtime> & { callId: string };

interface Held {
  attempt: NamedAttempt<unknown>;
  outcome: Pass | Refusal;
  at: number;
}

/**
 * For frameworks that can pause only before a tool starts. `before` finds out whether to, and `atRun` alone lets the
 * tool run, so that no way of skipping or answering the framework's own approval gets a call past the gate.
 */
export class TwoSteps<Runtime> {
  readonly #settings: Settings<Runtime>;
  /** By an object that belongs to one run, since two runs' call ids may be the same. So may those of a run's agents. */
  readonly #held = new WeakMap<object, Set<Held>>();

  constructor(settings: Settings<Runtime>) {
    this.#settings = settings;
  }

  /** The outcome is kept for `atRun`: a second check would find the first one's move in flight. */
  async before(run: object, attempt: NamedAttempt<Runtime>): Promise<Pass | Refusal> {
    const outcome = await clear({ ...this.#settings, waitMs: 0 }, { ...attempt, scope: this.#settings.scope() });
    if (!isPending(outcome))
      this.#held.set(run, (this.#held.get(run) ?? new Set()).add({ attempt, outcome, at: Date.now() }));
    return outcome;
  }

  async atRun(run: object, attempt: NamedAttempt<Runtime>): Promise<Pass | Refusal> {
    const held = this.#take(run, attempt);
    if (held?.outcome instanceof Refusal) return held.outcome;
    if (held && Date.now() - held.at <= FRESH_MS && sameArguments(held.outcome, attempt)) return held.outcome;
    await held?.outcome.finish();
    return clear(this.#settings, { ...attempt, scope: this.#settings.scope(), resumed: this.#settings.pause });
  }

  #take(run: object, { name, callId, args }: NamedAttempt<Runtime>): Held | undefined {
    const all = this.#held.get(run) ?? new Set();
    const named = [...all].filter(({ attempt }) => attempt.name === name && attempt.callId === callId);
    // If the arguments have changed since, a pass must still be finished.
    const held =
      named.findLast(({ attempt }) => sameJson(attempt.args, args)) ??
      named.findLast(({ outcome }) => !(outcome instanceof Refusal));
    if (held) all.delete(held);
    return held;
  }
}

function sameArguments(pass: Pass, { args }: Attempt): boolean {
  return sameJson(pass.args, JSON.parse(JSON.stringify(args)));
}

export function isPending(outcome: Pass | Refusal): outcome is Refusal & { details: { why: "pending" } } {
  return outcome instanceof Refusal && outcome.details.why === "pending";
}
