interface Turn {
  ended: Promise<void>;
  end: () => void;
}

/**
 * Has concurrent tries at one action counted in the order in which they began. In the order in which they finish, a
 * validator that is quicker to say yes would put the best of them first.
 */
export class Turns {
  /** By nonce. Only in memory: after a restart, a try is counted when it finishes. */
  private readonly open = new Map<string, Turn & { before: Turn[] }>();
  /** By account. */
  private readonly waiting = new Map<string, Set<Turn>>();

  /** Whether there are earlier tries to wait for. */
  begin(nonce: string, accounts: string[], patienceMs: number): boolean {
    const known = this.open.get(nonce);
    if (known) return known.before.length > 0;
    const { promise: ended, resolve } = Promise.withResolvers<void>();
    const end = () => {
      clearTimeout(timer);
      this.open.delete(nonce);
      turn.before = [];
      for (const account of accounts) {
        const turns = this.waiting.get(account);
        if (turns?.delete(turn) && turns.size === 0) this.waiting.delete(account);
      }
      resolve();
    };
    const timer = setTimeout(end, patienceMs);
    const turn = { ended, end, before: accounts.flatMap((account) => [...(this.waiting.get(account) ?? [])]) };
    this.open.set(nonce, turn);
    for (const account of accounts) this.waiting.set(account, (this.waiting.get(account) ?? new Set<Turn>()).add(turn));
    return turn.before.length > 0;
  }

  /** Settles once every earlier try has been counted, or has been given up on. */
  async wait(nonce: string): Promise<void> {
    await Promise.all(this.open.get(nonce)?.before.map(({ ended }) => ended) ?? []);
  }

  end(nonce: string): void {
    this.open.get(nonce)?.end();
  }
}
