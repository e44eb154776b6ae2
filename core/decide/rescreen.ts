import type { SessionView } from "../world/types.ts";
import type { Findings } from "./evaluate.ts";
import { Run } from "./run.ts";
import { type Candidate, copyOfCandidate } from "./screen.ts";

const outcomeOf = (candidates: Candidate[]) =>
  JSON.stringify(candidates.map(({ standing, objections, hazard }) => [standing, objections, hazard]));

/**
 * The candidates' moves in a session that has changed, if the world has just the same to say of each as before. The
 * rest of the findings then stands, since no part that scores sees the session. Else undefined.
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
    // Evaluating afresh meets the same failure, and reports it.
    return undefined;
  }
}
