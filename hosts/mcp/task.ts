/** MCP has no conversation id, and a connection may last for weeks. So a task ends after this long with no call. */
const GAP_MS = 3_600_000;

/** The group of a connection's calls. */
export class Task {
  #group = "";
  #endsAt = -Infinity;

  /** The group for a new call. Starts a new group if the last one has ended. */
  group(): string {
    if (Date.now() >= this.#endsAt) this.#group = `mcp-${crypto.randomUUID()}`;
    this.lastUntil(Date.now());
    return this.#group;
  }

  /** Extends the task past `time`. A retry finds its approval only in the same group. */
  lastUntil(time: number): void {
    this.#endsAt = Math.max(this.#endsAt, time + GAP_MS);
  }
}
