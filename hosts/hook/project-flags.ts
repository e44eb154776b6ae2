import { existsSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import type { Policy } from "../../coding/judge.ts";
import type { ToolCall } from "./agents/agent.ts";
import type { HookFlags } from "./flags.ts";
import { parseObject } from "./json.ts";
import { isWithin, repositoryRoot } from "./project.ts";

/** The flags that belong to one project, even if the hook is in the user's settings. */
export type ProjectFlags = Pick<HookFlags, "policy" | "allow">;

/** The value of --projects: each project's flags, by the real path of its root. */
export const parseProjects = (json = "{}") => parseObject("--projects", json) as Record<string, ProjectFlags>;

const realPath = (path: string) => (existsSync(path) ? realpathSync.native(path) : path);

export interface EnclosingProject extends ProjectFlags {
  root: string;
  /** The relative path to `root` from the folder that the agent was started in. */
  toRoot: string;
  /** False if the agent was started in a subfolder or has left the project: "rm -rf data" means another folder there. */
  mayAllow: boolean;
}

/** Where a recorded project is now. If its root is gone, a project with a policy in the same place may be that one. */
function locate(recorded: string, policy: string | undefined, start: string) {
  if (existsSync(recorded)) return { root: realPath(recorded), policy };
  if (policy === undefined || !isWithin(recorded, policy)) return undefined;
  return [start, repositoryRoot(start)]
    .map((root) => ({ root, policy: join(root, relative(recorded, policy)) }))
    .find((moved) => existsSync(moved.policy));
}

/** Each recorded project that contains the folder in which the agent was started. */
export function projectsAround(
  { projects }: Pick<HookFlags, "projects">,
  call: Pick<ToolCall, "project" | "cwd">,
): EnclosingProject[] {
  if (projects === undefined || call.project === undefined) return [];
  const [start, cwd] = [realPath(call.project), realPath(call.cwd ?? call.project)];
  return Object.entries(parseProjects(projects)).flatMap(([recorded, { policy, allow }]) => {
    const found = locate(recorded, policy, start);
    if (!found || !isWithin(found.root, start)) return [];
    const mayAllow = recorded === start && isWithin(start, cwd);
    return { ...found, toRoot: relative(start, found.root) || ".", mayAllow, allow: mayAllow && allow === true };
  });
}

/** The coding gate resolves `protect` from where the agent was started, so a pattern must lead to its own root. */
export function anchored(pattern: string, toRoot: string): string[] {
  if (pattern.startsWith("~")) return [pattern];
  const own = /\/./.test(pattern) ? `${toRoot}/${pattern}` : `${toRoot}/**/${pattern}`;
  return pattern.startsWith("/") ? [pattern, own] : [own];
}

export const combined = (...policies: Policy[]): Policy => ({
  allow: policies.flatMap(({ allow = [] }) => allow),
  protect: policies.flatMap(({ protect = [] }) => protect),
});
