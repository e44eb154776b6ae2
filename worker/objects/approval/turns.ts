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
  private readonly open = new Map<string, Turn & { earlier: Promise<unknown> }>();
  /** By account. */
  private readonly waiting = new Map<string, Set<Turn>>();

  begin(nonce: string, accounts: string[], patienceMs: number): void {
    if (this.open.has(nonce)) return;
    const { promise: ended, resolve } = Promise.withResolvers<void>();
    const end = () => {
      clearTimeout(timer);
      this.open.delete(nonce);
      for (const account of accounts) {
        const turns = this.waiting.get(account);
        if (turns?.delete(turn) && turns.size === 0) this.waiting.delete(account);
      }
      resolve();
    };
    const timer = setTimeout(end, patienceMs);
    const before = accounts.flatMap((account) => [...(this.waiting.get(account) ?? [])]);
    const turn = { ended, end, earlier: Promise.all(before.map((each) => each.ended)) };
    this.open.set(nonce, turn);
    for (const account of accounts) this.waiting.set(account, (this.waiting.get(account) ?? new Set<Turn>()).add(turn));
  }

  /** Runs `work` once every earlier try has been counted, or has been given up on. */
  async inTurn<Result>(nonce: string, work: () => Result): Promise<Result> {
    await this.open.get(nonce)?.earlier;
    try {
      return work();
    } finally {
      this.end(nonce);
    }
  }

  end(nonce: string): void {
    this.open.get(nonce)?.end();
  }
}
