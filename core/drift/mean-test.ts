import { logBinomialCdf } from "./binomial.ts";

/**
 * Tests whether independent values have a mean below 0. A typical value is a task's harm minus what the limit allows.
 *
 * This is Gaffke's (2005) test. Each value gets a random exponential weight, one worst-case value is added, and the
 * p-value is the chance that the weighted sum is 0 or more. The positive and negative parts of the sum are approximated
 * as gamma variables, following Fay and Feuer (1997). If each task is one call, this is the exact binomial test.
 */
export class MeanTest {
  private readonly above = { sum: 0, squares: 0 };
  private readonly below = { sum: 0, squares: 0 };

  add(value: number, count = 1): void {
    const side = value > 0 ? this.above : this.below;
    side.sum += count * Math.abs(value);
    side.squares += count * value ** 2;
  }

  /** The log of the p-value. `worst` is above 0. */
  logP(worst: number): number {
    const { below } = this;
    if (!(below.squares > 0)) return 0;
    const above = { sum: this.above.sum + worst, squares: this.above.squares + worst ** 2 };
    const [aboveScale, belowScale] = [above.squares / above.sum, below.squares / below.sum];
    const hits = Math.max(above.sum / aboveScale - 1, 0);
    return logBinomialCdf(hits, hits + below.sum / belowScale, belowScale / (aboveScale + belowScale));
  }
}
