export class Timeout extends Error {}

/** One time limit for all the waiting in a check. If every part is synchronous, the timer is never started. */
export class Deadline {
  /** Called the first time that the check waits for a part. */
  onWait?: () => void;
  private readonly timeoutMs: number;
  private timer?: ReturnType<typeof setTimeout>;
  private expiry?: Promise<never>;
  private controller?: AbortController;

  constructor(timeoutMs: number) {
    this.timeoutMs = timeoutMs;
  }

  /** Aborts when the time is up. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    return this.controller.signal;
  }

  wait<T>(pending: PromiseLike<T>): Promise<T> {
    if (!this.expiry) this.onWait?.();
    this.expiry ??= new Promise((_, reject) => {
      this.timer = setTimeout(() => {
        reject(new Timeout(`no answer within ${this.timeoutMs} ms. Speed it up, or raise timeoutMs`));
        this.controller?.abort();
      }, this.timeoutMs);
    });
    return Promise.race([this.expiry, pending]);
  }

  end(): void {
    if (this.timer !== undefined) clearTimeout(this.timer);
  }
}
