// What a check asks of the storage that counts budgets and attempts, and what it is told. Two versions serve side by
// side during a deploy: only add to these.

/** One budget's share of an action. */
export interface Debit {
  budget: string;
  /** The kind of its `per`. */
  per: string;
  /** A hash of the budget's name and its `per` value. */
  account: string;
  /** The `per` value, if people may see it. */
  label: string | null;
  amount: number;
  /** The gate's own, which an admin may have replaced. */
  limit: number;
  windowMs: number;
  /** A person approved going over it, or the mode blocks nothing. */
  waived: boolean;
}

export interface AttemptsClaim {
  limit: number;
  windowMs: number;
  /** The account of the action that the answer is about; absent if its attempts are not limited. */
  account?: string;
  /** Those that gain a refusal. */
  refused: string[];
  /** Names the exact action in its task, as a denial does. */
  action?: string;
  /** A person approved it. */
  waived: boolean;
}

export interface Claim {
  /** Whether the action passes if no control objects. If not, the budgets are only read. */
  passes: boolean;
  debits: Debit[];
  attempts?: AttemptsClaim;
}

/** What stands in a claim's way, waived or not. */
export interface Usage {
  /** Budgets, by name. */
  exhausted: string[];
  outOfAttempts: boolean;
  denial: { note?: string } | null;
}

export const UNUSED: Usage = { exhausted: [], outOfAttempts: false, denial: null };

/** Whether the action passes, and so takes from all its budgets. */
export function isGranted({ passes, debits, attempts }: Claim, { exhausted, outOfAttempts, denial }: Usage): boolean {
  const blocks = ({ budget, waived }: Debit) => !waived && exhausted.includes(budget);
  return passes && !denial && !(outOfAttempts && !attempts?.waived) && !debits.some(blocks);
}
