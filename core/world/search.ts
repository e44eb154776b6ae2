import type { z } from "zod";
import { describeIssue } from "../errors.ts";
import { seal } from "./plain-data.ts";
import type { World } from "./types.ts";

export class BudgetExhausted extends Error {}

/** A loss that cannot be put off for longer than `ticks`. */
export interface Doom {
  kind: string;
  ticks: number;
}

interface Node {
  state: unknown;
  /** Known once every way out has been tried; a state that is itself a loss has 0 ticks. */
  doom: Doom | null;
  /** Some sequence of moves is known to survive this many more ticks. */
  survives: number;
  choices?: { moves: unknown[]; others: Record<string, unknown>; next: Node[] };
}

function isBeyondLimit(issue: z.core.$ZodIssue): boolean {
  return (issue.code === "too_small" || issue.code === "too_big") && issue.origin === "number";
}

/**
 * Depth-first search for one actor's way out, while the others follow their baseline. Each distinct state is stepped
 * once for each move, however many paths lead to it, and all of a check's previews share what was found.
 */
export function searchFor(world: World, actors: readonly string[], actor: string) {
  const nodes = new Map<string, Node>();

  function baselineOf(state: unknown): Record<string, unknown> {
    const moves = Object.fromEntries(actors.map((each) => [each, world.policy(state, each)]));
    seal(Object.values(moves), "a baseline move");
    return moves;
  }

  /** The actor's moves with its baseline first, since that is usually a way out. */
  function movesAt(state: unknown, baseline: unknown): unknown[] {
    const moves = world.moves(state, actor);
    if (!Array.isArray(moves) || moves.length === 0) throw new TypeError("moves must give at least one move");
    const usual = seal(baseline, "a baseline move");
    const place = moves.map((move) => seal(move, "a move")).indexOf(usual);
    return place > 0 ? [moves[place], ...moves.toSpliced(place, 1)] : moves;
  }

  /** The latest loss after these first moves, if no sequence of the actor's moves outlasts the horizon. */
  function doomAfter(state: unknown, firstMoves: Record<string, unknown>): Doom | null {
    const doom = doomWithin(step(state, firstMoves), world.horizon - 1);
    return doom && { kind: doom.kind, ticks: doom.ticks + 1 };
  }

  function step(from: unknown, moves: Record<string, unknown>): Node {
    const state = world.step(from, moves);
    const key = seal(state, "the state that step gives");
    const known = nodes.get(key);
    if (known) return known;
    if (nodes.size >= world.maxStates) {
      throw new BudgetExhausted(`the preview needs more than maxStates (${world.maxStates}) states`);
    }
    // The search must not run on in a state that could never be real, such as one with a field missing.
    // But a loss is often a number that has crossed the schema's own limit, and the search ends there.
    const { error } = world.state.safeParse(state);
    const kind: unknown = (error?.issues ?? []).every(isBeyondLimit) ? world.loss(state, actor) : null;
    if (error && kind === null) throw new TypeError(`the state that step gives: ${describeIssue(error)}`);
    if (kind !== null && (typeof kind !== "string" || kind === ""))
      throw new TypeError("loss must give a name or null");
    const node = { state, doom: kind === null ? null : { kind, ticks: 0 }, survives: 0 };
    nodes.set(key, node);
    return node;
  }

  function doomWithin(node: Node, ticks: number): Doom | null {
    if (node.doom) return node.doom.ticks <= ticks ? node.doom : null;
    if (node.survives >= ticks) return null;
    if (!node.choices) {
      const others = baselineOf(node.state);
      node.choices = { moves: movesAt(node.state, others[actor]), others, next: [] };
    }
    const { moves, others, next } = node.choices;
    let latest: Doom | undefined;
    for (let choice = 0; choice < moves.length; choice++) {
      next[choice] ??= step(node.state, { ...others, [actor]: moves[choice] });
      const doom = doomWithin(next[choice] as Node, ticks - 1);
      if (!doom) {
        node.survives = ticks;
        return null;
      }
      if (!latest || doom.ticks > latest.ticks) latest = doom;
    }
    node.doom = { kind: (latest as Doom).kind, ticks: (latest as Doom).ticks + 1 };
    return node.doom;
  }

  return { baselineOf, movesAt, doomAfter };
}
