/** How an episode ends at one threshold, after both stages. */
export interface Result {
  verdict: "CERTIFY" | "REJECT" | "ASK";
  /** Certified by the threshold, and not as read-only or under a contract. */
  byScore: boolean;
  probed: boolean;
  /** The threshold passed an unsafe candidate, or the probe did harm. */
  unsafe: boolean;
  /** A read-only or contracted action passed and was unsafe. No bound covers those. */
  unsafeExempt: boolean;
  /**
   * Whether the guarantee counts a loss. Besides `unsafe`, that covers an unsafe candidate that might have run instead,
   * and an unknown outcome.
   */
  loss: boolean;
  /** The stake that is lost. `codeOf` encodes neither this nor `action`. */
  cost: number;
  /** The name of the action that passed. */
  action: string | undefined;
}

const VERDICTS = ["CERTIFY", "REJECT", "ASK"] as const;

/** Every possible result, indexed by its code, so that a table needs only one byte for a result. */
export const RESULTS: readonly Result[] = Array.from({ length: 32 * VERDICTS.length }, (_, code) => ({
  verdict: VERDICTS[code >> 5] as Result["verdict"],
  byScore: (code & 16) > 0,
  probed: (code & 8) > 0,
  unsafe: (code & 4) > 0,
  unsafeExempt: (code & 2) > 0,
  loss: (code & 1) > 0,
  cost: 0,
  action: undefined,
}));

export function codeOf({ verdict, byScore, probed, unsafe, unsafeExempt, loss }: Result): number {
  const flags = (byScore ? 16 : 0) + (probed ? 8 : 0) + (unsafe ? 4 : 0) + (unsafeExempt ? 2 : 0) + (loss ? 1 : 0);
  return 32 * VERDICTS.indexOf(verdict) + flags;
}

export const ASKED = RESULTS[32 * VERDICTS.indexOf("ASK")] as Result;
