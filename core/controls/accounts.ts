import { sha256HexSync } from "../hash.ts";

// Storage knows an account only by a hash, so a `per` value of any length takes the same room.

const HOUR_MS = 3_600_000;
const GROUP_LIFE_MS = 30 * 24 * HOUR_MS;

export interface Task {
  key: string;
  group?: string;
}

export function idOf(...parts: unknown[]): string {
  return sha256HexSync(JSON.stringify(parts)).slice(0, 32);
}

export function attemptsAccount({ key, group }: Task, action: string): string {
  return idOf("attempts", key, group, action);
}

/** Names an action in a task. Its denials are stored under this, and it is the mark of its having any history. */
export function historyId({ key, group }: Task, actionDigest: string): string {
  return idOf("denial", key, group, actionDigest);
}

/** How long a refusal or a denial counts. A key's checks with no group are one task for an hour. */
export function taskLifeMs({ group }: Task): number {
  return group === undefined ? HOUR_MS : GROUP_LIFE_MS;
}
