import { contains, type Halt, isSameScope, reachesGate } from "../../../core/controls/halts.ts";
import { messageOf } from "../../../core/errors.ts";
import { HOST_BINDING } from "../../../core/host-settings.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { Env } from "../../env.ts";
import { log } from "../../log.ts";
import { haltChanged, type Notice } from "../../notices.ts";
import { restoreAlarm } from "../../storage/alarm.ts";
import { Database } from "../../storage/database.ts";
import { checkDeadline } from "../../storage/deadline.ts";
import { WEBHOOKS_TABLE, WebhookOutbox } from "../../storage/webhooks.ts";
import { iso } from "../../time.ts";
import { StoredObject } from "../host.ts";
import { checkJurisdiction } from "./jurisdiction.ts";
import { gatePeer, type HaltAct, type HaltList, RESTORE_HALTED, type RegistryPeer } from "./peers.ts";

/** Shorter than the worker's timeout, so that the worker learns which gate was not reached. */
const NOTIFY_TIMEOUT_MS = 2000;
const RESEND_AFTER_MS = 2500;
const ACTS_KEPT = 50;
const JURISDICTION = "jurisdiction-1";
const RESTORE_REASON =
  "The state was copied or restored from a backup, so later halts, denials and spending are forgotten.";

export type HaltResult =
  | { halts: Halt[]; lifted: Halt[]; unreached: string[] }
  /** A resume was refused, because this wider halt would leave it with no effect. */
  | { covering: Halt }
  | "TooManyHalts";

/** A notice of a resume also says whether other halts remain, so that nobody assumes that all agents are running. */
function noticeOf(act: HaltAct, halts: Halt[]): Notice {
  const notice = haltChanged(act);
  if (act.kind === "halt" || halts.length === 0) return notice;
  return { ...notice, text: `${notice.text}\nOther halts still in force: ${halts.length}` };
}

/**
 * State shared by all gates: the halts, and the worker's first jurisdiction. Checks never call the registry. A gate
 * object enrols once, before its first lease, and is notified of each later change.
 */
export class Registry extends StoredObject implements RegistryPeer {
  // Earlier releases created the gate object's tables here, and stored their version under "schema".
  private readonly db = new Database(this.ctx.storage, [WEBHOOKS_TABLE], "registry-schema");
  private readonly webhooks = new WebhookOutbox(this.db, this.env);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    this.haltAfterRestore(env[HOST_BINDING]?.haltAt);
    restoreAlarm(ctx, () => this.nextDue);
  }

  halts(): Halt[] {
    return this.list.halts;
  }

  /** Records `wanted` if no jurisdiction is recorded yet. Returns the recorded one. */
  recordJurisdiction(wanted: string): string {
    if (this.db.get(JURISDICTION) === undefined) this.db.put(JURISDICTION, wanted);
    return this.db.get(JURISDICTION) as string;
  }

  enrol(gate: string): HaltList {
    const { gates } = this;
    if (!gates.has(gate)) this.db.put("enrolled", gates.set(gate, false));
    return this.list;
  }

  /**
   * A halt replaces one of the same scope. A resume lifts only that scope, since a narrower halt may be someone else's.
   */
  async change(act: HaltAct, deployed: string[], deadline: number, origin?: string): Promise<HaltResult> {
    await checkJurisdiction(this.env, this.db, deployed);
    // A late halt is still applied, but a late resume is not.
    if (act.kind === "resume") checkDeadline(deadline);
    const { kind, ...halt } = act;
    const { list } = this;
    const covering = list.halts.find((other) => contains(other, act) && !isSameScope(other, act));
    if (kind === "resume" && covering) return { covering };
    const goes = (other: Halt) => isSameScope(other, act);
    const halts = [...list.halts.filter((other) => !goes(other)), ...(kind === "halt" ? [halt] : [])];
    const isAdded = halts.length > list.halts.length;
    if (isAdded && act.doer !== undefined && halts.length > LIMITS.halts) return "TooManyHalts";

    const { gates } = this;
    const concerned = [...new Set([...gates.keys(), ...deployed])].filter((gate) => reachesGate(act, gate));
    for (const gate of concerned) gates.set(gate, true);
    const lifted = kind === "resume" ? list.halts.filter(goes) : [];
    this.db.transaction(() => {
      if (kind === "halt" || lifted.length > 0) this.record(act, halts, list.version + 1, origin);
      this.db.put("enrolled", gates);
    });
    // Set the alarm with the change, in case a gate cannot be reached or this object dies first.
    void this.ctx.storage.setAlarm(Math.min(this.webhooks.nextDue, Date.now() + RESEND_AFTER_MS));
    return { halts, lifted, unreached: await this.notify(concerned) };
  }

  async alarm(): Promise<void> {
    await Promise.all([this.webhooks.sendDue(), this.notify(this.unnotified)]);
    if (this.nextDue < Infinity) await this.ctx.storage.setAlarm(this.nextDue);
  }

  private record(act: HaltAct, halts: Halt[], version: number, origin?: string): void {
    this.db.put("haltList", { version, halts, acts: [...this.list.acts, { ...act, version }].slice(-ACTS_KEPT) });
    this.webhooks.add(noticeOf(act, halts), origin);
  }

  /** Halts all gates once after each restore. None needs notifying, since each enrols again before granting a lease. */
  private haltAfterRestore(haltAt: number | undefined): void {
    if (!haltAt || this.db.get(RESTORE_HALTED) === haltAt) return;
    const { version, halts } = this.list;
    const halt = { reason: RESTORE_REASON, by: "margingate serve", at: iso(haltAt) };
    // An existing halt of every gate keeps its reason.
    const isHalted = halts.some((other) => isSameScope(other, {}));
    this.db.transaction(() => {
      // Jump the version ahead. In a backup of a running server, a gate may have a later version than the registry.
      this.record({ kind: "halt", ...halt }, isHalted ? halts : [...halts, halt], Math.max(version + 1, haltAt));
      this.db.put(RESTORE_HALTED, haltAt);
    });
  }

  private get nextDue(): number {
    return Math.min(this.webhooks.nextDue, this.unnotified.length > 0 ? Date.now() + RESEND_AFTER_MS : Infinity);
  }

  private get list(): HaltList {
    return this.db.get<HaltList>("haltList") ?? { version: 0, halts: [], acts: [] };
  }

  /** The gates that have not yet been notified of a change. */
  private get unnotified(): string[] {
    return [...this.gates].filter(([, needsNotice]) => needsNotice).map(([gate]) => gate);
  }

  /** Returns the gates that could not be notified. */
  private async notify(gates: string[]): Promise<string[]> {
    const { list } = this;
    const failures = gates.map(async (gate) => {
      try {
        await gatePeer(this.env, gate, NOTIFY_TIMEOUT_MS).acceptHalts(gate, list);
      } catch (error) {
        log("error", "halts.undelivered", { gate, cause: messageOf(error) });
        return [gate];
      }
      const hasMissed = this.list.version > list.version;
      if (!hasMissed) this.db.put("enrolled", this.gates.set(gate, false));
      return [];
    });
    return (await Promise.all(failures)).flat();
  }

  /** Every gate ever deployed, and whether it needs notifying. A removed gate may come back in a later deploy. */
  private get gates(): Map<string, boolean> {
    return this.db.get<Map<string, boolean>>("enrolled") ?? new Map();
  }
}
