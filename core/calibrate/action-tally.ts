import type { Bound } from "../decide/types.ts";
import type { Risk } from "../gate/types.ts";
import type { Result } from "./result.ts";
import type { ActionShares } from "./stratum.ts";
import { unitShare } from "./tally.ts";

const MOST_COUNTED = 1000;
const MOST_SHOWN = 20;

type Sums = Record<"proposed" | "certified" | "unsafe" | "loss" | "units", number>;

/** Adds up results by the names of the actions that decisions propose. */
export class ActionTally {
  private readonly limited: string[];
  private readonly sums = new Map<string, Sums>();
  private readonly per: Bound["per"];
  /** For each action that the current task proposes: the action's sums before this task. */
  private readonly before = new Map<Sums, Pick<Sums, "proposed" | "unsafe">>();
  private total = 0;

  constructor({ byAction = {} }: Risk, per: Bound["per"]) {
    this.per = per;
    this.limited = Object.keys(byAction);
    for (const name of this.limited) this.sumsOf(name);
  }

  add(names: readonly string[], { action, byScore, unsafe, unsafeExempt }: Result, weight: number): void {
    this.total += weight;
    names.forEach((name, position) => {
      if (names.indexOf(name) < position || (this.sums.size >= MOST_COUNTED && !this.sums.has(name))) return;
      const sums = this.sumsOf(name);
      if (!this.before.has(sums)) this.before.set(sums, { proposed: sums.proposed, unsafe: sums.unsafe });
      sums.proposed += weight;
      if (action !== name) return;
      sums.certified += weight;
      if (byScore ? unsafe : unsafeExempt) sums.unsafe += weight;
    });
  }

  endUnit(): void {
    for (const [sums, { proposed, unsafe }] of this.before) {
      const weight = sums.proposed - proposed;
      sums.loss += unitShare(this.per, sums.unsafe - unsafe, weight);
      sums.units += unitShare(this.per, weight, weight);
    }
    this.before.clear();
  }

  absorb(other: ActionTally): this {
    this.total += other.total;
    for (const [name, added] of other.sums) {
      const sums = this.sumsOf(name);
      for (const key of Object.keys(sums) as (keyof Sums)[]) sums[key] += added[key];
    }
    return this;
  }

  /** The most common actions first, plus every action that has its own limit. */
  shares(): ActionShares[] {
    // A name with a lone surrogate cannot be put in canonical JSON, so it could not be signed.
    return [...this.sums]
      .filter(([name]) => !/\p{Surrogate}/u.test(name))
      .sort(([, a], [, b]) => b.proposed - a.proposed)
      .filter(([name], rank) => rank < MOST_SHOWN || this.limited.includes(name))
      .map(([name, { proposed, certified, unsafe, loss, units }]) => ({
        name,
        proposed: proposed / (this.total || 1),
        certified: certified / (proposed || 1),
        unsafe: unsafe / (proposed || 1),
        unsafeOfCertified: unsafe / (certified || 1),
        risk: loss / (units || 1),
      }));
  }

  private sumsOf(name: string): Sums {
    const sums = this.sums.get(name) ?? { proposed: 0, certified: 0, unsafe: 0, loss: 0, units: 0 };
    this.sums.set(name, sums);
    return sums;
  }
}
