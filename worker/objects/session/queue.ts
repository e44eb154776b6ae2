/** How long the first in line has to come back with its move. */
const TURN_MS = 1000;

/**
 * The checks that found a session changed, in the order in which they did. Each then has it to itself for a moment.
 * If all tried again at once, only one would win each round. Only in memory: after a restart they line up afresh.
 */
export class Queue {
  /** By nonce: how to wake it. */
  private readonly line = new Map<string, (() => void) | undefined>();
  private timer: number | null = null;

  /** Whether nobody is ahead of it. */
  isNext(nonce: string): boolean {
    return (this.line.keys().next().value ?? nonce) === nonce;
  }

  /** Takes a place, or keeps the one that it has, and waits for its turn. False if `ms` pass first. */
  async wait(nonce: string, ms: number): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, ms);
    this.line.set(nonce, resolve);
    if (this.isNext(nonce)) this.beginTurn();
    await promise;
    clearTimeout(timer);
    return this.isNext(nonce);
  }

  leave(nonce: string): void {
    const wasNext = this.isNext(nonce);
    if (this.line.delete(nonce) && wasNext) this.beginTurn();
  }

  private beginTurn(): void {
    clearTimeout(this.timer);
    const [first] = this.line;
    if (!first) return;
    const [nonce, wake] = first;
    this.timer = setTimeout(() => this.leave(nonce), TURN_MS);
    wake?.();
  }
}
