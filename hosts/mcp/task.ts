/** MCP names no task, and a connection may last for weeks. So a task ends when no call has come for this long. */
const GAP_MS = 3_600_000;

/** The group of a connection's calls. */
export class Task {
  #group = "";
  #endsAt = -Infinity;

  /** For a call that comes now. */
  group(): string {
    if (Date.now() >= this.#endsAt) this.#group = `mcp-${crypto.randomUUID()}`;
    this.lastUntil(Date.now());
    return this.#group;
  }

  /** A retry finds its approval only in its group, so the task outlasts any wait for a person. */
  lastUntil(time: number): void {
    this.#endsAt = Math.max(this.#endsAt, time + GAP_MS);
  }
}
