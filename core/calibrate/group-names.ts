import { sha256HexSync } from "../hash.ts";

const KEPT = 200;

/** A distinct name for a group, used when two API keys sent the same group name. */
export function groupOfKey(group: string, key: string): string {
  return `${group.slice(0, KEPT)}#${sha256HexSync(JSON.stringify([key, group])).slice(0, 16)}`;
}

/** Undoes `groupOfKey`: gives the same text for a group name, whichever key sent it. */
export function groupOfAnyKey(group: string): string {
  return group.replace(/#[\da-f]{16}$/, "").slice(0, KEPT);
}
