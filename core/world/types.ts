import { z } from "zod";
import type { Action } from "../gate/values.ts";
import { LIMITS } from "../limits.ts";

export type { Hazard, LossEvent, PreviewSource } from "../api/replies/hazards.ts";

/** A small deterministic engine for a world that several actors share. States and moves are plain JSON data. */
export interface WorldEngine<State = unknown, Move = unknown, A = Action> {
  state: z.ZodType<State>;
  moves: (state: NoInfer<State>, actor: string) => readonly Move[];
  /** The actor's baseline move. */
  policy: (state: NoInfer<State>, actor: string) => Move;
  toMove: (action: A, state: NoInfer<State>, actor: string) => Move;
  /** Returns a new state; the one it is given is frozen. */
  step: (state: NoInfer<State>, movesByActor: Record<string, Move>) => NoInfer<State>;
  loss: (state: NoInfer<State>, actor: string) => string | null;
  conflicts: (a: Move, b: Move, state: NoInfer<State>) => boolean;
  /** The safety buffer now. */
  gamma: (state: NoInfer<State>, actor: string) => number;
  gammaFloor: number;
  /** Ticks to look ahead. */
  horizon: number;
}

export interface WorldLimits {
  /** Distinct states that one check may visit. */
  maxStates: number;
  maxStateAgeMs: number;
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

/** A session as one check sees it. It holds ages and no times, so that it means the same when replayed. */
export const sessionViewSchema = z.object({
  actors: actorsSchema,
  state: z.unknown(),
  ageMs: ageSchema,
  /** Oldest first. */
  inFlight: z.array(z.object({ actor: actorSchema, move: z.unknown(), ageMs: ageSchema })).default([]),
});
export type SessionView = z.input<typeof sessionViewSchema>;
