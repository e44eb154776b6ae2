import type { SessionReply } from "../../../core/api/replies.ts";
import type { SessionView, World } from "../../../core/world/types.ts";
import { iso } from "../../time.ts";
import type { SessionNow } from "./object.ts";

const CLOCK_SLACK_MS = 1000;

/** A time in the future is from before the clock stepped back, and may be any age. */
function ageOf(time: number, now: number): number {
  return time > now + CLOCK_SLACK_MS ? Number.MAX_SAFE_INTEGER : now - time;
}

export function sessionView({ actors, state, refreshedAt, inFlight, now }: SessionNow): SessionView {
  return {
    actors,
    state: JSON.parse(state),
    ageMs: ageOf(refreshedAt, now),
    inFlight: inFlight.map(({ actor, move, since }) => ({ actor, move, ageMs: ageOf(since, now) })),
  };
}

export function sessionReply(
  id: string,
  { actors, state, refreshedAt, inFlight, now }: SessionNow,
  world: World,
): SessionReply {
  return {
    id,
    actors,
    state: JSON.parse(state),
    refreshedAt: iso(refreshedAt),
    stale:
      ageOf(refreshedAt, now) > world.maxStateAgeMs ||
      inFlight.some(({ since }) => ageOf(since, now) > world.inFlightMs),
    inFlight: inFlight.map(({ actor, move, since }) => ({ actor, move, since: iso(since) })),
  };
}
