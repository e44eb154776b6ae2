import { MINUTE } from "../time.ts";

interface Bucket {
  left: number;
  at: number;
}

/**
 * A token bucket for each key, in place of Cloudflare's binding. A bucket fits a minute's requests and refills evenly.
 */
export class MemoryRateLimit {
  // A bucket that is idle for a minute is full again, so only the keys from the last two rotations are kept.
  private recent = new Map<string, Bucket>();
  private earlier = new Map<string, Bucket>();
  private rotatedAt = 0;

  constructor(private readonly perMinute: number) {}

  get size(): number {
    return this.recent.size + this.earlier.size;
  }

  async limit({ key }: { key: string }): Promise<{ success: boolean }> {
    const now = Date.now();
    // A request's clock stops at its last I/O, so it can be slightly behind another request's clock.
    if (Math.abs(now - this.rotatedAt) >= MINUTE) {
      this.earlier = this.recent;
      this.recent = new Map();
      this.rotatedAt = now;
    }
    const bucket = this.recent.get(key) ?? this.earlier.get(key) ?? { left: this.perMinute, at: now };
    this.recent.set(key, bucket);
    bucket.left = Math.min(this.perMinute, bucket.left + (Math.max(0, now - bucket.at) * this.perMinute) / MINUTE);
    bucket.at = now;
    if (bucket.left < 1) return { success: false };
    bucket.left--;
    return { success: true };
  }
}
