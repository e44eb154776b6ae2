/** How long the first check in the queue has to come back with its move. */
const LOCK_MS = 1000;

/**
 * A queue of the checks that found the session changed. Each gets exclusive use of the session for a moment. If all
 * retried at once, only one would win each round. The queue is only in memory, so checks rejoin it after a restart.
 */
export class Queue {
  /** The function that wakes each check, by nonce. */
  private readonly line = new Map<string, (() => void) | undefined>();
  private timer: number | null = null;

  /** Whether no other check is ahead of this one. */
  isNext(nonce: string): boolean {
    return (this.line.keys().next().value ?? nonce) === nonce;
  }

  /** Joins the queue, or keeps its place, and waits to be first. Returns false if `ms` pass before that. */
  async wait(nonce: string, ms: number): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, ms);
    this.line.set(nonce, resolve);
    if (this.isNext(nonce)) this.serveNext();
    await promise;
    clearTimeout(timer);
    return this.isNext(nonce);
  }

  leave(nonce: string): void {
    const wasNext = this.isNext(nonce);
    if (this.line.delete(nonce) && wasNext) this.serveNext();
  }

  private serveNext(): void {
    clearTimeout(this.timer);
    const [first] = this.line;
    if (!first) return;
    const [nonce, wake] = first;
    this.timer = setTimeout(() => this.leave(nonce), LOCK_MS);
    wake?.();
  }
}
