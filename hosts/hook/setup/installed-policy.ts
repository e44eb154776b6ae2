import { resolve } from "node:path";
import type { AgentName } from "../agents/all.ts";
import { projectsAround } from "../project-flags.ts";
import { flagIn } from "./command-line.ts";
import type { Entry } from "./host.ts";
import { HOSTS } from "./hosts.ts";

/** The policy flags of an installed hook, and the files that it reads when the agent is started in `root`. */
export function installedPolicy(agent: AgentName, { command, file }: Entry, root: string) {
  const project = HOSTS[agent].projectOf?.(root) ?? root;
  const flags = { policy: flagIn(command, "policy"), projects: flagIn(command, "projects") };
  const files = [flags, ...projectsAround(flags, { project })].flatMap(({ policy }) =>
    policy === undefined ? [] : resolve(project, policy),
  );
  return { settings: file, isLocal: / --local\b/.test(command), project, flags, files };
}

export type InstalledPolicy = ReturnType<typeof installedPolicy>;
