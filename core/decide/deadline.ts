export class Timeout extends Error {}

/** One budget for all the waiting in a check. A check whose parts are all synchronous never starts its timer. */
export class Deadline {
  /** Called when a part first has to be waited for. */
  onWait?: () => void;
  private readonly budgetMs: number;
  private timer?: ReturnType<typeof setTimeout>;
  private expiry?: Promise<never>;
  private controller?: AbortController;

  constructor(budgetMs: number) {
    this.budgetMs = budgetMs;
  }

  /** Aborts when the budget is spent. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    return this.controller.signal;
  }

  wait<T>(pending: PromiseLike<T>): Promise<T> {
    if (!this.expiry) this.onWait?.();
    this.expiry ??= new Promise((_, reject) => {
      this.timer = setTimeout(() => {
        reject(new Timeout(`no answer within ${this.budgetMs} ms`));
        this.controller?.abort();
      }, this.budgetMs);
    });
    return Promise.race([this.expiry, pending]);
  }

  end(): void {
    if (this.timer !== undefined) clearTimeout(this.timer);
  }
}
