import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

function stamp(path: string): string {
  try {
    const stats = statSync(path);
    if (!stats.isDirectory()) return `${path} ${stats.ctimeMs} ${stats.size}\n`;
    const entries = readdirSync(path).filter((name) => name !== "node_modules" && !name.startsWith("."));
    return entries.map((name) => stamp(join(path, name))).join("");
  } catch {
    // The path does not exist, or was deleted while it was being read.
    return "";
  }
}

/**
 * A string that changes whenever a file at or under these paths changes. Unlike file events, polling it also catches
 * editors that save by renaming, and folders that do not exist yet.
 */
export function stampOf(paths: string[]): string {
  return paths.map(stamp).join("");
}
