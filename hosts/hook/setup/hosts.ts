import { AGENTS, type AgentName } from "../agents/all.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { cursor } from "./cursor.ts";
import { gemini } from "./gemini.ts";
import type { Host, Scope } from "./host.ts";
import { textOf } from "./settings-file.ts";

export const HOSTS: Record<AgentName, Host> = { claude, codex, gemini, copilot, cursor };

export function rootFor(agent: AgentName, folder = process.cwd()): string {
  return HOSTS[agent].rootOf?.(folder) ?? folder;
}

/** The project's and the user's settings files that may contain a hook. An unrelated broken file is left out. */
export function filesMentioningAHook(agent: AgentName, root = rootFor(agent)): { scope: Scope; file: string }[] {
  const host = HOSTS[agent];
  const own = host.files("user", root);
  // In the home folder, a project's settings are the user's.
  return [...new Set([...host.files("project", root), ...own])]
    .filter((file) => /\bhook\b/.test(textOf(file)))
    .map((file) => ({ scope: own.includes(file) ? "user" : "project", file }));
}

export function noHookIn(agent: AgentName | undefined): string {
  return `there is no margingate hook in ${agent ? AGENTS[agent].title : "any agent"}'s settings here`;
}
