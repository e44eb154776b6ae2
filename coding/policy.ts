import { isResolved, type Severity } from "./effects.ts";
import type { Scope } from "./invocation.ts";
import { matchesWildcard } from "./wildcards.ts";

/** What a project's owner adds to the analysis. */
export interface Policy {
  /**
   * Commands, or names of other tools, that are known to be harmless. `*` matches any text.
   *
   * A pattern covers only unknown effects, in any folder. It does not cover a nested script, so "git *" does not allow
   * the script in `git rebase --exec`. To allow a command that would get ASK, list it exactly.
   */
  allow?: readonly string[];
  /** Paths that need approval to change. They are relative to the project's root, and may contain `*` and `**`. */
  protect?: readonly string[];
}

const NAMED_EXACTLY: Severity[] = ["loss", "remote", "system", "secret"];

/**
 * Returns a test for the severities that `allow` overrides for this command. "mix *" is not meant to allow `mix
 * ecto.drop`, so a pattern covers only unknown effects. A harm needs the exact command, run at the project's root.
 */
export function overriddenByAllow(
  allow: readonly string[],
  command: string,
  { site, dirs }: Scope,
): (severity: Severity) => boolean {
  if (!site.isLocal || !isResolved(command)) return () => false;
  const isMatched = allow.some((pattern) => matchesWildcard(pattern, command) || pattern === `${command} *`);
  const isExact = !command.includes("*") && allow.includes(command) && dirs.every((dir) => dir === site.project);
  return (severity) => (severity === "unknown" ? isMatched : isExact && NAMED_EXACTLY.includes(severity));
}
