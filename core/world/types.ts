import { z } from "zod";
import type { Action } from "../gate/values.ts";
import { LIMITS } from "../limits.ts";

export type { Hazard, LossEvent, PreviewSource } from "../api/replies/hazards.ts";

/** A small deterministic simulation of a system that several actors share. States and moves must be plain JSON data. */
export interface WorldEngine<State = unknown, Move = unknown, A = Action> {
  /**
   * A zod schema for the state. The results of `step` must match it too, except that a state that is a loss may be
   * outside a number's minimum or maximum.
   */
  state: z.ZodType<State>;
  /** Every move that the actor could make in this state. There must be at least one. */
  moves: (state: NoInfer<State>, actor: string) => readonly Move[];
  /** The actor's baseline move: the move that it makes if left alone. */
  policy: (state: NoInfer<State>, actor: string) => Move;
  /** Converts a proposed action into a move. */
  toMove: (action: A, state: NoInfer<State>, actor: string) => Move;
  /** Returns the state one tick later, after every actor has made its move. The given state is frozen. */
  step: (state: NoInfer<State>, movesByActor: Record<string, Move>) => NoInfer<State>;
  /** The name of the loss that this state represents, such as "QUORUM_LOST", or null if it is not a loss. */
  loss: (state: NoInfer<State>, actor: string) => string | null;
  /** Whether two actors' moves must not happen together. */
  conflicts: (a: Move, b: Move, state: NoInfer<State>) => boolean;
  /** The safety buffer that is left in this state, such as the number of spare nodes. */
  gamma: (state: NoInfer<State>, actor: string) => number;
  /** While `gamma` is below this value, an action that is not read-only needs a person's approval. */
  gammaFloor: number;
  /** How many ticks to look ahead, up to 1,000. */
  horizon: number;
}

export interface WorldLimits {
  /**
   * How many distinct states one check may visit before it gives up with ASK. Keep clocks and counters out of the
   * state, because they make every state distinct. Default: 10,000.
   */
  maxStates: number;
  /** How old a session's state may be before the gate refuses actions as stale. Default: 1 minute. */
  maxStateAgeMs: number;
  /**
   * How long a move may stay in flight. After that, the session is stale until a refresh, which drops the move.
   * Default: 5 minutes.
   */
  inFlightMs: number;
}

export type World = WorldEngine & WorldLimits;

const actorSchema = z.string().min(1).max(LIMITS.idLength);
const ageSchema = z.number().default(0);

export const actorsSchema = z
  .array(actorSchema)
  .min(1)
  .max(LIMITS.actors)
  .refine((actors) => new Set(actors).size === actors.length, "an actor is listed twice");

/** A session as one check sees it. It contains ages instead of timestamps, so that a replay gives the same result. */
export const sessionViewSchema = z.object({
  actors: actorsSchema,
  state: z.unknown(),
  ageMs: ageSchema,
  /** Oldest first. */
  inFlight: z.array(z.object({ actor: actorSchema, move: z.unknown(), ageMs: ageSchema })).default([]),
});
export type SessionView = z.input<typeof sessionViewSchema>;
