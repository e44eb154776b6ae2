/**
 * Whether a call whose evidence failed must count as a loss. With its evidence it might have been certified, so it can
 * be left out only if every candidate is labelled safe and no probe could have led to a second stage.
 */
export function isLossWithoutEvidence(unsafe: (boolean | null)[] | undefined, hasProbe: boolean): boolean {
  return hasProbe || !unsafe?.every((label) => label === false);
}
