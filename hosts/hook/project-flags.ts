import { existsSync, realpathSync } from "node:fs";
import type { Policy } from "../../coding/judge.ts";
import type { ToolCall } from "./agents/agent.ts";
import type { HookFlags } from "./flags.ts";
import { parseObject } from "./json.ts";
import { isWithin } from "./project.ts";

/** The flags that belong to one project, even if the hook is in the user's settings. */
export type ProjectFlags = Pick<HookFlags, "policy" | "allow">;

/** The value of --projects: each project's flags, by the real path of its root. */
export const parseProjects = (json = "{}") => parseObject("--projects", json) as Record<string, ProjectFlags>;

const realPath = (path: string) => (existsSync(path) ? realpathSync.native(path) : path);

/**
 * The flags of the nearest project that the agent was started in. `mayAllow` is false if the agent was started in a
 * subfolder or has left the project, because "rm -rf data" would mean another folder there.
 */
export function projectFlagsFor({ projects }: HookFlags, call: ToolCall): ProjectFlags & { mayAllow?: boolean } {
  if (projects === undefined || call.project === undefined) return {};
  const [project, cwd] = [realPath(call.project), realPath(call.cwd ?? call.project)];
  const [nearest] = Object.entries(parseProjects(projects))
    .filter(([root]) => isWithin(root, project))
    .sort(([a], [b]) => b.length - a.length);
  if (!nearest) return {};
  const [root, { policy, allow }] = nearest;
  const mayAllow = root === project && isWithin(root, cwd);
  return { policy, allow: mayAllow && allow === true, mayAllow };
}

export const combined = (...policies: Policy[]): Policy => ({
  allow: policies.flatMap(({ allow = [] }) => allow),
  protect: policies.flatMap(({ protect = [] }) => protect),
});
