import { UNRESOLVED } from "../effects.ts";
import { matchesWildcard } from "../wildcards.ts";
import { GIT_FOLDER, isSecret, isSetting } from "./names.ts";
import { asGlob, homeOf, isWithin, resolvePath } from "./paths.ts";

export type Place = "unresolved" | "stream" | "project" | "temporary" | "system" | "elsewhere";

const STREAM = /^\/dev\/(null|zero|u?random|std(in|out|err)|tty|fd\/\d+)$/;
export const TEMPORARY = /^(\/private)?(\/tmp|\/var\/tmp|\/dev\/shm|\/var\/folders\/[^/]+\/[^/]+\/T)(\/|$)/;
/** A placeholder for the path that `mktemp` creates. */
export const FRESH_FOLDER = "/tmp/tmp.XXXXXX";
const SYSTEM =
  /^(\/private)?\/(etc|usr|s?bin|lib\w*|boot|sys|proc|dev|run|var|opt|System|Library|Applications|c\/Windows)(\/|$)/;
const ALL_HOMES = /^\/(home|Users)?$/;

/** Whether the path is `/`, a home folder, or a top-level system folder. */
export function isCriticalFolder(path: string): boolean {
  return ALL_HOMES.test(path) || homeOf(path) === path || (SYSTEM.test(path) && path.lastIndexOf("/") === 0);
}

/** Only names below a project's root are checked, so a sensitive folder such as `~/.ssh` must never be the root. */
const mayBeProject = (root: string) =>
  !(
    isCriticalFolder(root) ||
    isWithin("/etc", root) ||
    isSecret(`${root}/a.b`) ||
    isSetting(root) ||
    GIT_FOLDER.test(root)
  );

/** A placeholder for the working folder of a call that gives none. */
const SOME_PROJECT = "/(projects)/(project)";

/** Whether a path is at, under or above what the pattern names. Both are split at their slashes. */
function overlaps(pattern: string[], path: string[], orAbove: boolean): boolean {
  // The positions in the pattern that the path so far can have reached.
  let reached = new Set([0]);
  for (const name of path) {
    const next = new Set<number>();
    for (const at of reached) {
      const part = pattern[at];
      if (part === undefined) return true;
      if (part === "**") {
        next.add(at);
        reached.add(at + 1);
      } else if (matchesWildcard(part, name) || matchesWildcard(name, part)) next.add(at + 1);
      if (name === "**") next.add(at).add(at + 1);
    }
    reached = next;
  }
  const isMet = (at: number) => pattern.slice(at).every((part) => part === "**");
  return [...reached].some((at) => isMet(at) || (orAbove && pattern[at] !== "**"));
}

/** The machine on which a command runs. */
export class Site {
  readonly cwd: string;
  readonly home: string;
  /** The project's root. Undefined on another machine, or if the folder is too sensitive to be a project. */
  readonly project: string | undefined;
  readonly isLocal: boolean;
  private readonly protect: string[][];

  /** With no argument, the site is another machine or a container. */
  constructor(local?: { cwd?: string; project?: string; protect?: readonly string[] }) {
    this.isLocal = local !== undefined;
    this.cwd = local ? resolvePath(SOME_PROJECT, local.cwd || local.project || ".") : "/(remote)";
    const root = resolvePath(this.cwd, local?.project || ".");
    this.home = homeOf(root) ?? "/home/(user)";
    this.project = local && mayBeProject(root) ? root : undefined;
    this.protect = (local?.protect ?? []).flatMap((pattern) => {
      // As in .gitignore, a name with no slash is protected at any depth.
      const path = /\/.|^~/.test(pattern) ? this.expand(pattern) : `**/${pattern}`;
      // A leading slash may mean the project's root, as in .gitignore, or the file system's root. Protect both.
      const paths = path[0] === "/" ? [path, `.${path}`] : [path];
      return paths.map((each) => asGlob(resolvePath(root, each)).toLowerCase().split("/"));
    });
  }

  /** Puts the home folder in place of `~`. */
  expand(path: string): string {
    return path.replace(/^~([\w.-]*)(?=\/|$)/, (_, user: string) => (user ? `/home/${user}` : this.home));
  }

  placeOf(path: string): Place {
    if (path.startsWith(UNRESOLVED)) return "unresolved";
    if (STREAM.test(path)) return "stream";
    if (this.project && isWithin(this.project, path)) return "project";
    if (TEMPORARY.test(path)) return "temporary";
    const home = homeOf(path);
    const isHidden = home !== undefined && path.startsWith("/.", home.length);
    return isHidden || isCriticalFolder(path) || (!home && SYSTEM.test(path)) ? "system" : "elsewhere";
  }

  /**
   * The path below the project's root. Names above it are ignored, since a project may be in a folder called `build`.
   */
  ownPart(path: string): string {
    return this.project && isWithin(this.project, path) ? path.slice(this.project.length) : path;
  }

  containsProject(path: string): boolean {
    const folders = this.project?.split("/");
    return (
      folders !== undefined &&
      path.split("/").every((name, at) => at < folders.length && matchesWildcard(name, folders[at] as string))
    );
  }

  /** Whether `protect` covers the path. With `orAbove`, a folder that contains a protected path counts too. */
  protects(glob: string, orAbove: boolean): boolean {
    return this.protect.some((pattern) => overlaps(pattern, glob.toLowerCase().split("/"), orAbove));
  }
}
