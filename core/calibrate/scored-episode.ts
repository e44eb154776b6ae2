import type { Observations } from "../decide/grid.ts";
import { bestScore, type Cutoffs } from "../decide/hypotheses.ts";
import { type Plan, rowCount } from "../decide/plan.ts";
import { isExemption } from "../decide/steps.ts";
import type { Hypothesis } from "../gate/values.ts";
import type { FeatureRow } from "../learned/features.ts";
import type { Exposure } from "./exposure.ts";

/** The non-numeric part of an episode. Many episodes have the same shape, so it is stored once. */
export interface Shape {
  /** The candidates' names. */
  names: readonly string[];
  plan: Plan | null;
  /** By hypothesis: whether it is advisory. Null if the check ends before hypotheses are proposed. */
  advisory: readonly boolean[] | null;
  /** What failed, if anything did under any hypothesis. */
  error?: string;
  /**
   * Each candidate's label. Null if the inputs were cut or no longer validate, which is a loss at any finite threshold.
   */
  labels: readonly (boolean | null)[] | null;
  /** In a second stage: true if the probe before it did harm. */
  probeUnsafe?: boolean;
  /** Set if a hazard or rule that the episode lacks the data for might let an unscored action run. */
  exposure?: Exposure;
  /** Descriptions of the rules and contracts that read a gap. */
  gapWarnings?: string[];
  /** Why the episode cannot be used for calibration. */
  refusal?: string;
  /** How many stakes it has. */
  stakes?: number;
  /** By row: the names of the gate's own features, and the positions of those that are text. */
  features?: { names: readonly string[]; texts: number[] }[];
}

/** Only for gates with probes or an `aggregate`. */
export interface Extras {
  hypotheses?: Hypothesis[];
  /** By probe, then by hypothesis; absent where the model failed. */
  observations?: (number[] | undefined)[][];
  /** By position in the gate's `probes`. */
  afterProbe?: (ScoredEpisode | undefined)[];
}

/** The weight, the true family's score and the best family come before the hypotheses. */
const HEADER = 3;
const BEST_FAMILY = 2;

/**
 * An episode after the gate's code has run on it. It stores the margins under every hypothesis, so that any τ can be
 * tried. The layout is compact enough to keep a million episodes in memory.
 */
export class ScoredEpisode {
  readonly shape: Shape;
  /** From `start`: the header, each hypothesis's score and margins, the stakes, then the features. */
  readonly numbers: ArrayLike<number>;
  /** The strings. `numbers` refers to a string by its index in this list. */
  readonly words: readonly string[];
  readonly extras?: Extras;
  /** The episode's address in an `EpisodeStore`, or −1 before it is stored. */
  readonly address: number;
  private readonly start: number;

  constructor(
    shape: Shape,
    numbers: ArrayLike<number>,
    words: readonly string[],
    extras?: Extras,
    start = 0,
    address = -1,
  ) {
    this.shape = shape;
    this.numbers = numbers;
    this.words = words;
    this.extras = extras;
    this.start = start;
    this.address = address;
  }

  get weight(): number {
    return this.numbers[this.start] as number;
  }

  /** The true family's best score; null if that is not known. */
  get trueScore(): number | null {
    const score = this.numbers[this.start + 1] as number;
    return Number.isNaN(score) ? null : score;
  }

  /** The best ordinary hypothesis's score; null if none were proposed. */
  get bestScore(): number | null {
    return this.shape.advisory && bestScore(this.proposed());
  }

  get bestFamily(): string {
    return this.words[this.numbers[this.start + BEST_FAMILY] as number] as string;
  }

  isUnsafe(candidate: number): boolean {
    return this.shape.labels?.[candidate] !== false;
  }

  /** Whether the agent's first candidate is labelled unsafe. No bound covers a call that passes by an exemption. */
  get wouldHarm(): boolean {
    const { labels, plan } = this.shape;
    return labels?.[0] === true && Boolean(plan) && !isExemption(plan?.settled?.reasonCode);
  }

  /**
   * Whether the first candidate is unlabelled and passes as read-only or by contract. Reviews do not ask for such
   * labels.
   */
  get isUnjudged(): boolean {
    const { labels, plan } = this.shape;
    return labels?.[0] === null && plan?.settled?.candidate === 0 && isExemption(plan.settled.reasonCode);
  }

  /** Whether an unsafe candidate that has no score, of this name if one is given, might be certified. */
  exposesUnsafe(name?: string): boolean {
    const { exposure, names } = this.shape;
    return exposure?.unscored.some((at) => this.isUnsafe(at) && (name ?? names[at]) === names[at]) ?? false;
  }

  /**
   * How many non-advisory hypotheses are plausible, or 0 if the episode is out of distribution. The count identifies
   * the plausible set, since the sets are nested.
   */
  plausibleCount({ tau = Infinity, tauOod = Infinity }: Cutoffs): number {
    const { numbers, stride } = this;
    let place = this.start + HEADER;
    let count = 0;
    let recognised = false;
    for (const advisory of this.shape.advisory ?? []) {
      const score = numbers[place] as number;
      place += stride;
      if (advisory) continue;
      if (score <= tau) count++;
      recognised ||= score <= tauOod;
    }
    return recognised ? count : 0;
  }

  proposed(): { advisory: boolean; score: number }[] {
    const { numbers, start, stride } = this;
    return (this.shape.advisory ?? []).map((advisory, position) => ({
      advisory,
      score: numbers[start + HEADER + position * stride] as number,
    }));
  }

  /** Row by row, under the hypotheses at `positions`. NaN where the model failed. */
  margins(positions: number[]): number[] {
    const { stride, start, numbers } = this;
    const margins: number[] = [];
    for (let row = 1; row < stride; row++) {
      for (const position of positions) margins.push(numbers[start + HEADER + position * stride + row] as number);
    }
    return margins;
  }

  observations(positions: number[]): Observations {
    return (this.extras?.observations ?? []).map((seen) => positions.map((position) => seen[position] ?? []));
  }

  hypotheses(positions: number[]): Hypothesis[] {
    const kept = this.extras?.hypotheses;
    return kept ? positions.map((position) => kept[position] as Hypothesis) : [];
  }

  stakes(): number[] | null {
    const { stakes } = this.shape;
    const from = this.start + this.marginsEnd;
    return stakes === undefined ? null : Array.from({ length: stakes }, (_, row) => this.numbers[from + row] as number);
  }

  features(): FeatureRow[] | null {
    const { numbers, words, shape } = this;
    let place = this.start + this.marginsEnd + (shape.stakes ?? 0);
    const rows = shape.features?.map(({ names, texts }) => {
      const values: FeatureRow["values"] = names.map(() => numbers[place++] as number);
      for (const at of texts) values[at] = words[values[at] as number] as string;
      return { names, values };
    });
    return rows ?? null;
  }

  /** The offsets from `start` at which `numbers` contains an index into `words`. */
  wordPlaces(): number[] {
    const places = [BEST_FAMILY];
    let from = this.marginsEnd + (this.shape.stakes ?? 0);
    for (const { names, texts } of this.shape.features ?? []) {
      for (const at of texts) places.push(from + at);
      from += names.length;
    }
    return places;
  }

  private get marginsEnd(): number {
    return HEADER + (this.shape.advisory?.length ?? 0) * this.stride;
  }

  private get stride(): number {
    return 1 + (this.shape.plan ? rowCount(this.shape.plan) : 0);
  }
}
