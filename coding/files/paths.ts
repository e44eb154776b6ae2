import { UNRESOLVED } from "../effects.ts";

const DRIVE = /^([a-z]):[\\/]/i;
const HOME = /^(?:(?:\/[a-z]|\/var)?\/(?:home|Users)\/[^/]+|\/root)(?=\/|$)/;

/** Converts Windows path separators. Do not use it on shell text, where a backslash is an escape. */
export const withSlashes = (path: string): string => path.replaceAll("\\", "/");

/** An absolute path with no `.` or `..`, or one that begins with UNRESOLVED. Windows paths are spelt as Git Bash does. */
export function resolvePath(dir: string, given: string): string {
  const path = DRIVE.test(given)
    ? withSlashes(given.replace(DRIVE, (_, drive: string) => `/${drive.toLowerCase()}/`))
    : given;
  const whole = path.startsWith("/") || path.startsWith(UNRESOLVED) ? path : `${dir}/${path}`;
  if (whole.startsWith(UNRESOLVED)) return whole;
  const names: string[] = [];
  for (const name of whole.split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}

export const isWithin = (dir: string, path: string): boolean =>
  dir === "/" || path === dir || path.startsWith(`${dir}/`);

export function baseName(path: string): string {
  return path.split("/").findLast((name) => name !== "") ?? path;
}

/** The home folder, of any user, that contains `path`. */
export const homeOf = (path: string): string | undefined => HOME.exec(path)?.[0];

/** The path with `*` in place of each part that could be several names. */
export const asGlob = (path: string): string => path.replace(/\0\w*|\?|\[[^\]/[]*\]/g, "*");
