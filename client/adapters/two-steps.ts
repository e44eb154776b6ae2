import type { Attempt } from "../attempt.ts";
import { clear, type Pass } from "../clear.ts";
import { sameJson } from "../json.ts";
import { Refusal } from "../refusal.ts";
import type { Settings } from "./options.ts";

/** A pass that has waited longer than this behind other calls is about a world that may be gone. */
const FRESH_MS = 10_000;

type NamedAttempt<Runtime> = Attempt<Runtime> & { callId: string };

/**
 * For frameworks that can pause only before a tool starts. `before` finds out whether to, and `atRun` alone lets the
 * tool run, so that no way of skipping or answering the framework's own approval gets a call past the gate.
 */
export class TwoSteps<Runtime> {
  readonly #settings: Settings<Runtime>;
  /** By an object that belongs to one run, since two runs' call ids may be the same. */
  readonly #held = new WeakMap<object, Map<string, { name: string; outcome: Pass | Refusal; at: number }>>();

  constructor(settings: Settings<Runtime>) {
    this.#settings = settings;
  }

  /** The outcome is kept for `atRun`: a second check would find the first one's move in flight. */
  async before(run: object, attempt: NamedAttempt<Runtime>): Promise<Pass | Refusal> {
    const outcome = await clear({ ...this.#settings, waitMs: 0 }, { ...attempt, scope: this.#settings.scope() });
    if (!isPending(outcome)) {
      const calls = this.#held.get(run) ?? new Map();
      this.#held.set(run, calls.set(attempt.callId, { name: attempt.name, outcome, at: Date.now() }));
    }
    return outcome;
  }

  async atRun(run: object, attempt: NamedAttempt<Runtime>): Promise<Pass | Refusal> {
    const calls = this.#held.get(run);
    const held = calls?.get(attempt.callId);
    calls?.delete(attempt.callId);
    if (held?.outcome instanceof Refusal) return held.outcome;
    if (held?.name === attempt.name && Date.now() - held.at <= FRESH_MS && sameArguments(held.outcome, attempt)) {
      return held.outcome;
    }
    await held?.outcome.finish();
    return clear(this.#settings, { ...attempt, scope: this.#settings.scope(), resumed: this.#settings.pause });
  }
}

function sameArguments(pass: Pass, { args }: Attempt): boolean {
  return sameJson(pass.args, JSON.parse(JSON.stringify(args)));
}

export function isPending(outcome: Pass | Refusal): outcome is Refusal & { details: { why: "pending" } } {
  return outcome instanceof Refusal && outcome.details.why === "pending";
}
