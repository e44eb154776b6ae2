/** For a constructor. The platform drops an alarm after six failed retries, and nothing else might set it again. */
export function restoreAlarm(ctx: DurableObjectState, dueAt: () => number): void {
  void ctx.blockConcurrencyWhile(async () => {
    // One that is set may be what is starting this object.
    const set = (await ctx.storage.getAlarm()) ?? Infinity;
    const due = Math.max(dueAt(), Date.now());
    if (due < set) await ctx.storage.setAlarm(due);
  });
}
