import { sha256HexSync } from "../hash.ts";

// An account is one running total of a budget or of attempts. Its id is a hash, so that a `per` value of any length
// uses the same amount of storage.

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

/**
 * Identifies an action within a task. It is the storage key of the action's denials, and the id of its history mark.
 */
export function historyId({ key, group }: Task, actionDigest: string): string {
  return idOf("denial", key, group, actionDigest);
}

/** How long a refusal or a denial is remembered. A key's checks without a group form one task, which lasts an hour. */
export function taskLifeMs({ group }: Task): number {
  return group === undefined ? HOUR_MS : GROUP_LIFE_MS;
}
