import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** The nearest folder that has `.git`, or else `start`. A home folder that is kept in git is not a project. */
export function repositoryRoot(start: string): string {
  for (let folder = resolve(start); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder === homedir() ? start : folder;
  }
  return start;
}
