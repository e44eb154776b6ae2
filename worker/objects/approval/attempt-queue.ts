interface Attempt {
  ended: Promise<void>;
  end: () => void;
}

/**
 * Makes concurrent attempts at one action count in the order in which they began. If they counted as they finished, a
 * validator that is quicker to say yes would put the best attempt first.
 */
export class AttemptQueue {
  /** By nonce. This is only in memory, so after a restart an attempt is counted when it finishes. */
  private readonly open = new Map<string, Attempt & { before: Attempt[] }>();
  /** By account. */
  private readonly waiting = new Map<string, Set<Attempt>>();

  /** Joins the queue. Returns whether there are earlier attempts to wait for. */
  begin(nonce: string, accounts: string[], maxWaitMs: number): boolean {
    const known = this.open.get(nonce);
    if (known) return known.before.length > 0;
    const { promise: ended, resolve } = Promise.withResolvers<void>();
    const end = () => {
      clearTimeout(timer);
      this.open.delete(nonce);
      attempt.before = [];
      for (const account of accounts) {
        const attempts = this.waiting.get(account);
        if (attempts?.delete(attempt) && attempts.size === 0) this.waiting.delete(account);
      }
      resolve();
    };
    const timer = setTimeout(end, maxWaitMs);
    const attempt = { ended, end, before: accounts.flatMap((account) => [...(this.waiting.get(account) ?? [])]) };
    this.open.set(nonce, attempt);
    for (const account of accounts)
      this.waiting.set(account, (this.waiting.get(account) ?? new Set<Attempt>()).add(attempt));
    return attempt.before.length > 0;
  }

  /** Resolves once every earlier attempt has been counted or has timed out. */
  async wait(nonce: string): Promise<void> {
    await Promise.all(this.open.get(nonce)?.before.map(({ ended }) => ended) ?? []);
  }

  end(nonce: string): void {
    this.open.get(nonce)?.end();
  }
}
