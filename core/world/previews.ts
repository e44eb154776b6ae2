import { expectBoolean } from "../gate/expect.ts";
import { searchFor } from "./search.ts";
import type { Hazard, LossEvent, PreviewSource, World } from "./types.ts";

export interface Scene {
  actors: readonly string[];
  actor: string;
  state: unknown;
  inFlight: readonly { actor: string; move?: unknown }[];
}

/** Looks ahead from one state. Each other actor makes its in-flight move, or else its baseline move. */
export function previewsOf(world: World, { actors, actor, state, inFlight }: Scene) {
  const search = searchFor(world, actors, actor);
  const underWay = Object.fromEntries(inFlight.map(({ actor, move }) => [actor, move]));
  const firstMoves = { ...search.baselineOf(state), ...underWay };
  const withOwn = (move: unknown) => ({ ...firstMoves, [actor]: move });

  /**
   * A hazard that exists whatever the actor proposes. There is no collapse if any of the actor's moves avoids a loss.
   */
  function policy(): Hazard | null {
    const options = search.movesAt(state, firstMoves[actor]);
    return collapse("POLICY_PREVIEW", options) ?? paradox("POLICY_PREVIEW", firstMoves);
  }

  function action(move: unknown): Hazard | null {
    return collapse("ACTION_PREVIEW", [move]) ?? paradox("ACTION_PREVIEW", withOwn(move));
  }

  function collapse(source: PreviewSource, options: unknown[]): Hazard | null {
    const outcomes: { actor: string; move: unknown; lossEvent: LossEvent }[] = [];
    for (const move of options) {
      const loss = search.unavoidableLossAfter(state, withOwn(move));
      if (!loss) return null;
      outcomes.push({ actor, move, lossEvent: { kind: loss.kind, tick: loss.ticks, actor } });
    }
    const { lossEvent } = outcomes.reduce((a, b) => (b.lossEvent.tick > a.lossEvent.tick ? b : a));
    return { status: "BASIN_COLLAPSE", source, lossEvent, prophecies: outcomes };
  }

  function paradox(source: PreviewSource, moves: Record<string, unknown>): Hazard | null {
    const excludes = (a: string, b: string) =>
      expectBoolean(world.conflicts(moves[a], moves[b], state), "the world's", "conflicts");
    const actors = Object.keys(moves);
    const conflicting = actors
      .map((actor) => ({
        actor,
        move: moves[actor],
        // Test both orders, so that `conflicts` need not be symmetric.
        conflictsWith: actors.filter((other) => other !== actor && (excludes(actor, other) || excludes(other, actor))),
      }))
      .filter(({ conflictsWith }) => conflictsWith.length > 0);
    return conflicting.length > 0 ? { status: "PARADOX", source, lossEvent: null, prophecies: conflicting } : null;
  }

  return { policy, action };
}
