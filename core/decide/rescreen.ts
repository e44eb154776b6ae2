import type { SessionView } from "../world/types.ts";
import type { Findings } from "./evaluate.ts";
import { Run } from "./run.ts";
import { type Candidate, copyOfCandidate } from "./screen.ts";

const outcomeOf = (candidates: Candidate[]) =>
  JSON.stringify(candidates.map(({ standing, objections, hazard }) => [standing, objections, hazard]));

/**
 * Applies the world again after a session has changed. If every candidate gets the same result as before, this returns
 * their moves, and the other findings remain valid because scoring never sees the session. Otherwise it returns
 * undefined.
 */
export function movesInChangedSession(findings: Findings, session: SessionView): unknown[] | undefined {
  const { gate, request, beforeWorld, candidates } = findings;
  if (!beforeWorld || findings.plan === null) return undefined;
  const run = new Run(gate, request, {});
  const again = beforeWorld.map(copyOfCandidate);
  try {
    run.applyWorld(again, session);
    return outcomeOf(again) === outcomeOf(candidates) ? run.moves : undefined;
  } catch {
    // The caller evaluates the check again, which hits the same failure and reports it.
    return undefined;
  }
}
