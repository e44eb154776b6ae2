import { newNonce } from "../../../core/ledger/ids.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { Env } from "../../env.ts";
import type { Confinement } from "../../http/confinement.ts";
import { restoreAlarm } from "../../storage/alarm.ts";
import { checkDeadline } from "../../storage/deadline.ts";
import { DAY } from "../../time.ts";
import { StoredObject } from "../host.ts";
import { Queue } from "./queue.ts";

const FORMAT = 1;
const IDLE_LIFE_MS = 30 * DAY;
/** Shorter than the worker's timeout for one call. */
const WAIT_MS = 2000;

export interface MoveInFlight {
  /** The nonce of the decision that passed the move. */
  nonce: string;
  actor: string;
  /** Absent in an older move. */
  doer?: string;
  move: unknown;
  since: number;
}

export interface Session {
  format: typeof FORMAT;
  /** Random, so that a session that is deleted and made again never repeats one. */
  revision: string;
  actors: string[];
  /** As JSON. */
  state: string;
  refreshedAt: number;
  /** When the read of this state began. Absent if its sender did not say. */
  readAt?: number;
  inFlight: MoveInFlight[];
}

/** A session with this object's current time. Ages must be measured on that clock alone. */
export type SessionNow = Session & { now: number };

/**
 * The result of committing a move. A boolean says whether the move is in flight. A session means that the session has
 * changed, and this check is now first in the queue. "queued" means that the check keeps its place and must retry.
 */
export type Commit = boolean | SessionNow | "queued";

/** Names the field of a request that the key's confinement forbids. */
export interface ForbiddenField {
  beyond: string;
}

function isOthers(key: Confinement, { actor, doer }: Pick<MoveInFlight, "actor" | "doer">): boolean {
  return (key.actor ?? actor) !== actor || (doer !== undefined && key.doers?.includes(doer) === false);
}

const membershipOf = ({ actors, inFlight }: Omit<Session, "revision">) =>
  JSON.stringify([actors, inFlight.map(({ nonce }) => nonce)]);

/** One shared world: its latest state, and the moves that have passed since. */
export class SharedSession extends StoredObject {
  readonly #queue = new Queue();

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    restoreAlarm(ctx, () => (ctx.storage.kv.get<Session>("session")?.refreshedAt ?? Infinity) + IDLE_LIFE_MS);
  }

  read(): SessionNow | undefined {
    const session = this.#load();
    return session && { ...session, now: Date.now() };
  }

  /** Moves stay in flight until they are listed as done, or have outlasted `inFlightMs`. */
  async refresh(
    update: Pick<Session, "actors" | "state">,
    done: string[],
    inFlightMs: number,
    key: Confinement,
    deadline: number,
    readMs?: number,
  ): Promise<SessionNow | ForbiddenField> {
    checkDeadline(deadline);
    const now = Date.now();
    const before = this.#load();
    const moves = before?.inFlight ?? [];
    const foreign = done.findIndex((nonce) => moves.some((move) => move.nonce === nonce && isOthers(key, move)));
    if (foreign >= 0) return { beyond: `done.${foreign}` };
    if (before?.actors.some((actor) => !update.actors.includes(actor) && isOthers(key, { actor }))) {
      return { beyond: "actors" };
    }
    const inFlight = moves
      .filter(({ nonce, since }) => !done.includes(nonce) && now - since <= inFlightMs)
      // The clock may have stepped back.
      .map((move) => ({ ...move, since: Math.min(move.since, now) }));
    const readAt = readMs === undefined ? undefined : now - readMs;
    const lastReadAt = before?.readAt ?? -Infinity;
    // A slow read must not overwrite a newer state. A time in the future is from before the clock stepped back.
    const isOvertaken = before && (readAt ?? now) < lastReadAt && lastReadAt <= now;
    const next = {
      ...(isOvertaken ? before : { ...update, refreshedAt: now, readAt }),
      format: FORMAT,
      inFlight,
    } as const;
    // Keep the revision if only the timestamps changed, so that checks in progress need not preview again.
    const isSame = before?.state === next.state && membershipOf(before) === membershipOf(next);
    const session = this.#store(next, isSame ? before.revision : undefined);
    await this.ctx.storage.setAlarm(now + IDLE_LIFE_MS);
    return { ...session, now };
  }

  /** Puts a move in flight if the session is still at `revision`, or that is null. */
  async commit(revision: string | null, move: Omit<MoveInFlight, "since">): Promise<Commit> {
    const { nonce } = move;
    if (revision === null || this.#queue.isNext(nonce)) {
      const outcome = this.#tryCommit(revision, move);
      if (outcome !== "changed") return outcome;
    }
    if (!(await this.#queue.wait(nonce, WAIT_MS))) return "queued";
    const afterWait = this.#tryCommit(revision, move);
    return afterWait === "changed" ? (this.read() as SessionNow) : afterWait;
  }

  /** Removes a decision's move, or its place in the queue, when the decision did not pass after all. */
  release(nonce: string): void {
    this.#queue.leave(nonce);
    const session = this.#load();
    const inFlight = session?.inFlight.filter((move) => move.nonce !== nonce) ?? [];
    if (session && inFlight.length < session.inFlight.length) this.#store({ ...session, inFlight });
  }

  /** Returns false if there was no session. */
  async remove(key: Confinement, deadline: number): Promise<boolean | ForbiddenField> {
    checkDeadline(deadline);
    const session = this.#load();
    const holders = [...(session?.actors ?? []).map((actor) => ({ actor })), ...(session?.inFlight ?? [])];
    if (holders.some((holder) => isOthers(key, holder))) return { beyond: "id" };
    await this.ctx.storage.deleteAll();
    return session !== undefined;
  }

  override async alarm(): Promise<void> {
    await this.ctx.storage.deleteAll();
  }

  #tryCommit(revision: string | null, move: Omit<MoveInFlight, "since">): boolean | "changed" {
    const session = this.#load();
    if (session && !session.inFlight.some(({ nonce }) => nonce === move.nonce)) {
      if (revision !== null && revision !== session.revision) return "changed";
      // Only `observe` mode lets an actor's moves pile up. Keep the oldest, since they make the session stale.
      const kept = session.inFlight.slice(0, LIMITS.movesInFlight - 1);
      this.#store({ ...session, inFlight: [...kept, { ...move, since: Date.now() }] });
    }
    this.#queue.leave(move.nonce);
    return session !== undefined;
  }

  #load(): Session | undefined {
    const session = this.ctx.storage.kv.get<Session>("session");
    if (session && session.format !== FORMAT)
      throw new Error(`the session is in format ${session.format}, not ${FORMAT}`);
    return session;
  }

  #store(contents: Omit<Session, "revision">, revision = newNonce()): Session {
    const session = { ...contents, revision };
    this.ctx.storage.kv.put("session", session);
    return session;
  }
}
