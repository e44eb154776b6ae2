/**
 * Call this in a constructor. The platform drops an alarm after six failed retries, and nothing else may set it again.
 */
export function restoreAlarm(ctx: DurableObjectState, dueAt: () => number): void {
  void ctx.blockConcurrencyWhile(async () => {
    // An existing alarm may be the one that is starting this object, so never postpone it.
    const set = (await ctx.storage.getAlarm()) ?? Infinity;
    const due = Math.max(dueAt(), Date.now());
    if (due < set) await ctx.storage.setAlarm(due);
  });
}
