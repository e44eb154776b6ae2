import { sha256HexSync } from "../hash.ts";

const KEPT = 200;

/** For an episode whose group has the name of another key's. */
export function groupOfKey(group: string, key: string): string {
  return `${group.slice(0, KEPT)}#${sha256HexSync(JSON.stringify([key, group])).slice(0, 16)}`;
}

/** The same for a group and for all that `groupOfKey` makes of it. */
export function groupOfAnyKey(group: string): string {
  return group.replace(/#[\da-f]{16}$/, "").slice(0, KEPT);
}
