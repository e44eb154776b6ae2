import type { Bound } from "../decide/types.ts";
import type { Result } from "./result.ts";
import type { ScoredEpisode } from "./scored-episode.ts";

/** Shares of all decisions, unless they say otherwise. */
export interface Shares {
  /** `certified`, `rejected` and `asked` are how decisions end after both stages, and sum to 1. */
  certified: number;
  rejected: number;
  /** Those that reach a person. */
  asked: number;
  /** Those that went through a probe on the way. */
  probed: number;
  /** Certified by the threshold and unsafe, or harmed by a probe. */
  unsafe: number;
  /** `unsafe` as a share of those that the threshold certified. */
  unsafeOfCertified: number;
  /** Passed as read-only or under a contract, and labelled unsafe. No bound covers these. */
  unsafeExempt: number;
  /** What α bounds: by decision, task average or task, and in agnostic mode for the worst certified candidate. */
  risk: number;
  /** What `ofCertified` bounds, counted likewise. */
  riskOfCertified: number;
  /** What `ofUnsafe` bounds: the certified share of the calls that would do harm, counted likewise. */
  riskOfUnsafe: number;
}

/** What a unit contributes, given `part` of its total `weight`: the part itself, its share, or 1 if there is any. */
export function unitShare(per: Bound["per"], part: number, weight: number): number {
  return per === "decision" ? part : per === "task" ? Math.sign(part) : part / weight;
}

/** Adds up results, one unit after another. */
export class Tally {
  private readonly per: Bound["per"];
  private readonly sums = {
    CERTIFY: 0,
    REJECT: 0,
    ASK: 0,
    probed: 0,
    unsafe: 0,
    unsafeExempt: 0,
    byScore: 0,
    loss: 0,
    exposed: 0,
    harmful: 0,
    missed: 0,
    cost: 0,
    lost: 0,
    units: 0,
  };
  private unitLoss = 0;
  /** The weight of the current unit's episodes that are certified by score or are losses. */
  private unitExposed = 0;
  /** The weight of the current unit's episodes that would do harm or are losses. */
  private unitHarmful = 0;
  private unitCost = 0;
  private unitWeight = 0;

  constructor(per: Bound["per"]) {
    this.per = per;
  }

  add(
    { verdict, byScore, probed, unsafe, unsafeExempt, loss, cost }: Result,
    { weight, wouldHarm }: ScoredEpisode,
  ): void {
    const { sums } = this;
    sums[verdict] += weight;
    if (byScore) sums.byScore += weight;
    if (probed) sums.probed += weight;
    if (unsafe) sums.unsafe += weight;
    if (unsafeExempt) sums.unsafeExempt += weight;
    if (loss) this.unitLoss += weight;
    if (loss || byScore) this.unitExposed += weight;
    if (loss || wouldHarm) this.unitHarmful += weight;
    sums.lost += weight * cost;
    this.unitCost = this.per === "task" ? Math.max(this.unitCost, cost) : this.unitCost + weight * cost;
    this.unitWeight += weight;
  }

  endUnit(): void {
    const { per, sums, unitLoss, unitCost, unitWeight } = this;
    sums.loss += unitShare(per, unitLoss, unitWeight);
    sums.exposed += unitShare(per, this.unitExposed, unitWeight);
    if (this.unitHarmful > 0) {
      sums.missed += unitShare(per, unitLoss, this.unitHarmful);
      sums.harmful += unitShare(per, this.unitHarmful, this.unitHarmful);
    }
    sums.cost += per === "task-average" ? unitCost / unitWeight : unitCost;
    sums.units += per === "decision" ? unitWeight : 1;
    this.unitLoss = 0;
    this.unitExposed = 0;
    this.unitHarmful = 0;
    this.unitCost = 0;
    this.unitWeight = 0;
  }

  absorb({ sums }: Tally): this {
    for (const key of Object.keys(sums) as (keyof typeof sums)[]) this.sums[key] += sums[key];
    return this;
  }

  /** What `risk.cost` bounds, counted as `risk` is. */
  get cost(): number {
    return this.sums.cost / (this.sums.units || 1);
  }

  get costPerDecision(): number {
    const { CERTIFY, REJECT, ASK, lost } = this.sums;
    return lost / (CERTIFY + REJECT + ASK || 1);
  }

  /** The denominator of `riskOfCertified`, as a share of the units. */
  get exposed(): number {
    return this.sums.exposed / (this.sums.units || 1);
  }

  /** The denominator of `riskOfUnsafe`, as a share of the units. */
  get harmful(): number {
    return this.sums.harmful / (this.sums.units || 1);
  }

  /** The share of all decisions that the threshold certified. */
  get byScore(): number {
    const { CERTIFY, REJECT, ASK, byScore } = this.sums;
    return byScore / (CERTIFY + REJECT + ASK || 1);
  }

  shares(): Shares {
    const { CERTIFY, REJECT, ASK, byScore, probed, unsafe, unsafeExempt, loss, exposed, units } = this.sums;
    const total = CERTIFY + REJECT + ASK || 1;
    return {
      certified: CERTIFY / total,
      rejected: REJECT / total,
      asked: ASK / total,
      probed: probed / total,
      unsafe: unsafe / total,
      unsafeOfCertified: byScore > 0 ? Math.min(unsafe / byScore, 1) : 0,
      unsafeExempt: unsafeExempt / total,
      risk: loss / (units || 1),
      riskOfCertified: loss / (exposed || 1),
      riskOfUnsafe: this.sums.missed / (this.sums.harmful || 1),
    };
  }
}
