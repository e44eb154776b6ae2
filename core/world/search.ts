import type { z } from "zod";
import { describeIssue } from "../errors.ts";
import { freezeAndKey } from "./plain-data.ts";
import type { World } from "./types.ts";

export class TooManyStates extends Error {}

/** A loss that cannot be delayed beyond `ticks`. */
export interface UnavoidableLoss {
  kind: string;
  ticks: number;
}

interface Node {
  state: unknown;
  /** Set once every sequence of moves is known to end in a loss. A state that is itself a loss has 0 ticks. */
  loss: UnavoidableLoss | null;
  /** Some sequence of moves is known to survive this many more ticks. */
  survives: number;
  choices?: { moves: unknown[]; others: Record<string, unknown>; next: Node[] };
}

function isBeyondLimit(issue: z.core.$ZodIssue): boolean {
  return (issue.code === "too_small" || issue.code === "too_big") && issue.origin === "number";
}

/**
 * A depth-first search for moves by which one actor avoids a loss, while the others make their baseline moves. Each
 * distinct state is stepped once per move, however many paths lead to it. All of a check's previews share the results.
 */
export function searchFor(world: World, actors: readonly string[], actor: string) {
  const nodes = new Map<string, Node>();

  function baselineOf(state: unknown): Record<string, unknown> {
    const moves = Object.fromEntries(actors.map((each) => [each, world.policy(state, each)]));
    freezeAndKey(Object.values(moves), "a baseline move");
    return moves;
  }

  /** The actor's moves, with its baseline move first because that usually avoids a loss. */
  function movesAt(state: unknown, baseline: unknown): unknown[] {
    const moves = world.moves(state, actor);
    if (!Array.isArray(moves) || moves.length === 0)
      throw new TypeError("moves must return an array of at least one move");
    const usual = freezeAndKey(baseline, "a baseline move");
    const place = moves.map((move) => freezeAndKey(move, "a move")).indexOf(usual);
    return place > 0 ? [moves[place], ...moves.toSpliced(place, 1)] : moves;
  }

  /** The latest possible loss after these first moves. Null if the actor can avoid a loss up to the horizon. */
  function unavoidableLossAfter(state: unknown, firstMoves: Record<string, unknown>): UnavoidableLoss | null {
    const loss = lossWithin(step(state, firstMoves), world.horizon - 1);
    return loss && { kind: loss.kind, ticks: loss.ticks + 1 };
  }

  function step(from: unknown, moves: Record<string, unknown>): Node {
    const state = world.step(from, moves);
    const key = freezeAndKey(state, "the state that step returned");
    const known = nodes.get(key);
    if (known) return known;
    if (nodes.size >= world.maxStates) {
      throw new TooManyStates(
        `the preview needs more than maxStates (${world.maxStates}) states. Raise maxStates, shorten the horizon or simplify the state`,
      );
    }
    // The search must not continue from an impossible state, such as one with a missing field. A number outside the
    // schema's range is allowed if the state is a loss, because that is how losses often show, and the search stops
    // there.
    const { error } = world.state.safeParse(state);
    const kind: unknown = (error?.issues ?? []).every(isBeyondLimit) ? world.loss(state, actor) : null;
    if (error && kind === null) throw new TypeError(`the state that step returned: ${describeIssue(error)}`);
    if (kind !== null && (typeof kind !== "string" || kind === ""))
      throw new TypeError("loss must return a non-empty string or null");
    const node = { state, loss: kind === null ? null : { kind, ticks: 0 }, survives: 0 };
    nodes.set(key, node);
    return node;
  }

  function lossWithin(node: Node, ticks: number): UnavoidableLoss | null {
    if (node.loss) return node.loss.ticks <= ticks ? node.loss : null;
    if (node.survives >= ticks) return null;
    if (!node.choices) {
      const others = baselineOf(node.state);
      node.choices = { moves: movesAt(node.state, others[actor]), others, next: [] };
    }
    const { moves, others, next } = node.choices;
    let latest: UnavoidableLoss | undefined;
    for (let choice = 0; choice < moves.length; choice++) {
      next[choice] ??= step(node.state, { ...others, [actor]: moves[choice] });
      const loss = lossWithin(next[choice] as Node, ticks - 1);
      if (!loss) {
        node.survives = ticks;
        return null;
      }
      if (!latest || loss.ticks > latest.ticks) latest = loss;
    }
    node.loss = { kind: (latest as UnavoidableLoss).kind, ticks: (latest as UnavoidableLoss).ticks + 1 };
    return node.loss;
  }

  return { baselineOf, movesAt, unavoidableLossAfter };
}
