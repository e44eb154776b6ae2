import type { AgentName } from "../agents/all.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { cursor } from "./cursor.ts";
import { gemini } from "./gemini.ts";
import type { Host } from "./host.ts";

export const HOSTS: Record<AgentName, Host> = { claude, codex, gemini, copilot, cursor };

export function rootFor(agent: AgentName): string {
  return HOSTS[agent].rootOf?.(process.cwd()) ?? process.cwd();
}
