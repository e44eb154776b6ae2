import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { MemoryRateLimit } from "../../worker/self-hosted/rate-limit.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

async function granted(limiter, key, tries = 100) {
  const answers = await Promise.all(Array.from({ length: tries }, () => limiter.limit({ key })));
  return answers.filter(({ success }) => success).length;
}

test("each key has a minute's requests at once, and gets them back evenly", async () => {
  const limiter = new MemoryRateLimit(60);
  expect([await granted(limiter, "a"), await granted(limiter, "b")]).toEqual([60, 60]);
  const after = [];
  for (const seconds of [10, 45, 10, 600, -3600, 5]) {
    vi.setSystemTime(Date.now() + seconds * 1000);
    after.push(await granted(limiter, "a"));
  }
  expect(after).toEqual([10, 45, 10, 60, 0, 5]);
});

test("it forgets keys that have gone quiet", async () => {
  const limiter = new MemoryRateLimit(60);
  for (let second = 0; second < 1000; second++) {
    vi.advanceTimersByTime(1000);
    await granted(limiter, `key-${second}`, 1);
  }
  expect(limiter.size).toBeLessThanOrEqual(120);
});
