import type { Findings } from "../../core/decide/evaluate.ts";
import { type CheckRequest, DEFAULT_DOER } from "../../core/decide/request.ts";
import { movesInChangedSession } from "../../core/decide/rescreen.ts";
import { messageOf } from "../../core/errors.ts";
import type { SessionView } from "../../core/world/types.ts";
import type { Env } from "../env.ts";
import type { MemoryReservation } from "../http/admission.ts";
import { memoryOfJson } from "../http/json-memory.ts";
import type { SessionNow } from "../objects/session/object.ts";
import { sessionObject } from "../objects/session/stub.ts";
import { sessionView } from "../objects/session/view.ts";
import { StorageUnavailable } from "../storage/reach.ts";
import { isRecent } from "../time.ts";
import type { Holds } from "./holds.ts";

/** Long enough to wait in the queue behind 64 actors that each need a round trip. */
const COMMIT_TIMEOUT_MS = 8000;

/** A session as one check last saw it. */
export class SeenSession {
  private seen?: SessionNow;

  constructor(
    private readonly env: Env,
    private readonly gate: string,
    private readonly memory: MemoryReservation,
  ) {}

  get view(): SessionView | undefined {
    return this.seen && sessionView(this.seen);
  }

  async read(id: string): Promise<void> {
    this.see(await sessionObject(this.env, this.gate, id).read());
  }

  /**
   * Puts a candidate's move in flight, previewing it again whenever the session has changed. Returns false if the check
   * must be evaluated again. With `regardless`, the move is committed without another preview.
   */
  async commit(holds: Holds, findings: Findings, position: number, regardless: boolean): Promise<boolean> {
    const { session: id, actor, doer = DEFAULT_DOER } = findings.request as Required<CheckRequest>;
    for (const began = Date.now(); isRecent(began, COMMIT_TIMEOUT_MS); ) {
      const revision = regardless ? null : (this.seen as SessionNow).revision;
      const commit = await holds.move(id, revision, { actor, doer, move: findings.moves[position] });
      if (typeof commit === "boolean") return commit;
      if (commit === "queued") continue;
      this.see(commit);
      const moves = movesInChangedSession(findings, sessionView(commit));
      if (moves?.[position] === undefined) return false;
      findings.moves = moves;
    }
    throw new StorageUnavailable("the session kept changing");
  }

  private see(session: SessionNow | undefined): void {
    try {
      if (session) this.memory.reserve("session", memoryOfJson(session.state));
    } catch (error) {
      throw new StorageUnavailable(`the session's state was not read: ${messageOf(error)}`);
    }
    this.seen = session;
  }
}
