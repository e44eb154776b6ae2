import { addObjection, type Candidate, copyOfAction } from "../decide/screen.ts";
import { type Objection, objection } from "../decide/steps.ts";
import { checkDefinition } from "../errors.ts";
import { isReadOnly } from "../gate/actions.ts";
import { expectNumber } from "../gate/expect.ts";
import type { AnyGate } from "../gate/types.ts";
import { freezeAndKey } from "./plain-data.ts";
import { previewsOf, type Scene } from "./previews.ts";
import { type Hazard, type SessionView, sessionViewSchema, type World } from "./types.ts";

export class UnknownSession extends Error {}

export interface OpenSession extends Scene {
  stale: boolean;
}

export function openSession(world: World, view: SessionView | undefined, actor: string | undefined): OpenSession {
  if (!view) throw new UnknownSession("this gate needs a session that exists. Create one, and name it in the check");
  const { actors, state: given, ageMs, inFlight } = checkDefinition("the session", sessionViewSchema, view);
  const state = checkDefinition("the session's state", world.state, given);
  if (actor === undefined || !actors.includes(actor))
    throw new UnknownSession("the check's actor must be one of the session's actors");
  freezeAndKey(state, "the session's state");
  const stale = ageMs > world.maxStateAgeMs || inFlight.some((move) => move.ageMs > world.inFlightMs);
  return { actors, actor, state, inFlight, stale };
}

/** Each candidate's move; undefined for a read-only or invalid candidate. */
export function movesOf(gate: AnyGate, world: World, { state, actor }: Scene, candidates: Candidate[]): unknown[] {
  return candidates.map((candidate) => {
    if (candidate.standing === "invalid" || isReadOnly(gate, candidate.name)) return undefined;
    const move = world.toMove(copyOfAction(candidate), state, actor);
    freezeAndKey(move, "the move that toMove returned");
    return move;
  });
}

function hazardObjection(hazard: Hazard): Objection {
  if (hazard.status === "PARADOX") return objection("DUAL_ADMINISTRATOR_PARADOX");
  const { kind } = hazard.lossEvent;
  const from = hazard.source === "POLICY_PREVIEW" ? "from here" : "after it";
  return { reasonCode: "TOTAL_FUTURE_COLLAPSE", name: kind, message: `Every future ${from} ends in a loss (${kind}).` };
}

function stateObjections(world: World, { state, actor, inFlight, stale }: OpenSession): Objection[] {
  const objections: Objection[] = [];
  if (stale) objections.push(objection("STALE_METRICS"));
  if (expectNumber(world.gamma(state, actor), "the world's", "gamma") < world.gammaFloor) {
    objections.push(objection("GAMMA_BELOW_FLOOR"));
  }
  if (inFlight.some((move) => move.actor === actor)) objections.push(objection("MOVE_IN_FLIGHT"));
  return objections;
}

/**
 * Whether the first candidate that no rule rejected is read-only. The world's state then does not affect the answer.
 */
export function isLeadReadOnly(gate: AnyGate, candidates: Candidate[]): boolean {
  const lead = candidates.find(({ standing }) => standing !== "removed");
  return lead !== undefined && isReadOnly(gate, lead.name);
}

/** Checks for hazards, and checks the session's state, for every candidate that is not read-only. */
export function screenWorld(
  gate: AnyGate,
  world: World,
  session: OpenSession,
  candidates: Candidate[],
  moves: unknown[],
): void {
  if (candidates.every((candidate) => isReadOnly(gate, candidate.name))) return;
  const previews = previewsOf(world, session);
  const shared = previews.policy();
  const aboutState = stateObjections(world, session);
  candidates.forEach((candidate, position) => {
    if (isReadOnly(gate, candidate.name)) return;
    const hazard = shared ?? (moves[position] === undefined ? null : previews.action(moves[position]));
    for (const each of aboutState) addObjection(candidate, each);
    if (!hazard) return;
    addObjection(candidate, hazardObjection(hazard));
    candidate.standing = "removed";
    candidate.hazard = hazard;
  });
}
