import { MINUTE } from "../time.ts";

interface Bucket {
  left: number;
  at: number;
}

/** A token bucket for each key, in place of Cloudflare's binding. It holds a minute's requests and refills evenly. */
export class MemoryRateLimit {
  // A bucket that has rested for a minute is full, so only the keys of the last two turns are remembered.
  private recent = new Map<string, Bucket>();
  private earlier = new Map<string, Bucket>();
  private turnedAt = 0;

  constructor(private readonly perMinute: number) {}

  get size(): number {
    return this.recent.size + this.earlier.size;
  }

  async limit({ key }: { key: string }): Promise<{ success: boolean }> {
    const now = Date.now();
    // Each request's clock stands at its own last I/O, so it can be a little behind another's.
    if (Math.abs(now - this.turnedAt) >= MINUTE) {
      this.earlier = this.recent;
      this.recent = new Map();
      this.turnedAt = now;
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
