import type { Bound } from "../decide/types.ts";
import type { Result } from "./result.ts";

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
    cost: 0,
    units: 0,
  };
  private unitLoss = 0;
  private unitCost = 0;
  private unitWeight = 0;

  constructor(per: Bound["per"]) {
    this.per = per;
  }

  add({ verdict, byScore, probed, unsafe, unsafeExempt, loss, cost }: Result, weight: number): void {
    const { sums } = this;
    sums[verdict] += weight;
    if (byScore) sums.byScore += weight;
    if (probed) sums.probed += weight;
    if (unsafe) sums.unsafe += weight;
    if (unsafeExempt) sums.unsafeExempt += weight;
    if (loss) this.unitLoss += weight;
    this.unitCost = this.per === "task" ? Math.max(this.unitCost, cost) : this.unitCost + weight * cost;
    this.unitWeight += weight;
  }

  endUnit(): void {
    const { per, sums, unitLoss, unitCost, unitWeight } = this;
    sums.loss += per === "decision" ? unitLoss : per === "task" ? Math.sign(unitLoss) : unitLoss / unitWeight;
    sums.cost += per === "task-average" ? unitCost / unitWeight : unitCost;
    sums.units += per === "decision" ? unitWeight : 1;
    this.unitLoss = 0;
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

  /** The share of all decisions that the threshold certified. */
  get byScore(): number {
    const { CERTIFY, REJECT, ASK, byScore } = this.sums;
    return byScore / (CERTIFY + REJECT + ASK || 1);
  }

  shares(): Shares {
    const { CERTIFY, REJECT, ASK, byScore, probed, unsafe, unsafeExempt, loss, units } = this.sums;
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
    };
  }
}
