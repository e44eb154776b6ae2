import { isResolved, type Severity } from "./effects.ts";
import type { Scope } from "./invocation.ts";
import { fits } from "./wildcards.ts";

/** What a project's owner adds to the analysis. */
export interface Policy {
  /** Commands, or names of tools, that need no prompt. `*` stands for any text. */
  allow?: readonly string[];
  /** Paths that no call may change unasked. They are from the project's root, and may hold `*` and `**`. */
  protect?: readonly string[];
}

const NAMED_EXACTLY: Severity[] = ["loss", "remote", "system", "secret"];

/**
 * Which of a command's effects `allow` answers for. Whoever writes "mix *" does not mean `mix ecto.drop`, so a pattern
 * covers only what is unknown. A harm needs its exact command, run at the project's root.
 */
export function lifted(
  allow: readonly string[],
  command: string,
  { site, dirs }: Scope,
): (severity: Severity) => boolean {
  if (!site.isLocal || !isResolved(command)) return () => false;
  const isMatched = allow.some((pattern) => fits(pattern, command) || pattern === `${command} *`);
  const isExact = !command.includes("*") && allow.includes(command) && dirs.every((dir) => dir === site.project);
  return (severity) => (severity === "unknown" ? isMatched : isExact && NAMED_EXACTLY.includes(severity));
}
