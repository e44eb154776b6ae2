/** How an episode ends at one threshold, after both stages. */
export interface Result {
  verdict: "CERTIFY" | "REJECT" | "ASK";
  probed: boolean;
  /** The threshold passed an unsafe candidate, or the probe did harm. */
  unsafe: boolean;
  /** A read-only or contracted action passed and was unsafe. No bound covers those. */
  unsafeExempt: boolean;
  /** What the guarantee counts: also an unsafe candidate that might have run in its place, and an unknown ending. */
  loss: boolean;
}

const VERDICTS = ["CERTIFY", "REJECT", "ASK"] as const;

/** Every result there can be, by its code. A table keeps one byte for each. */
export const RESULTS: readonly Result[] = Array.from({ length: 16 * VERDICTS.length }, (_, code) => ({
  verdict: VERDICTS[code >> 4] as Result["verdict"],
  probed: (code & 8) > 0,
  unsafe: (code & 4) > 0,
  unsafeExempt: (code & 2) > 0,
  loss: (code & 1) > 0,
}));

export function codeOf({ verdict, probed, unsafe, unsafeExempt, loss }: Result): number {
  return 16 * VERDICTS.indexOf(verdict) + (probed ? 8 : 0) + (unsafe ? 4 : 0) + (unsafeExempt ? 2 : 0) + (loss ? 1 : 0);
}

export const ASKED: Result = { verdict: "ASK", probed: false, unsafe: false, unsafeExempt: false, loss: false };
