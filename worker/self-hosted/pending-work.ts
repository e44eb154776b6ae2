import { MINUTE } from "../time.ts";

/** The runtime can cancel a request, and its promises then never settle. */
const ABANDONED_MS = 2 * MINUTE;
const POLL_MS = 10;

/** What an isolate must finish before it is stopped. */
export class PendingWork {
  /** Oldest first. */
  private readonly pending = new Set<{ since: number }>();

  /** Returns a promise to pass to `waitUntil`. */
  track(work: Promise<unknown>): Promise<unknown> {
    this.forgetAbandoned();
    const entry = { since: Date.now() };
    this.pending.add(entry);
    return work.finally(() => this.pending.delete(entry));
  }

  /** Polls, because the runtime treats a request that waits only on another request's promise as hung. */
  async finished(): Promise<void> {
    for (this.forgetAbandoned(); this.pending.size > 0; ) await scheduler.wait(POLL_MS);
  }

  private forgetAbandoned(): void {
    for (const entry of this.pending) {
      if (Date.now() - entry.since < ABANDONED_MS) return;
      this.pending.delete(entry);
    }
  }
}
