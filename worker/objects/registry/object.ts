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

/** Shorter than a worker's patience, so that it hears which gate was not reached. */
const TELL_TIMEOUT_MS = 2000;
const RETELL_AFTER_MS = 2500;
const ACTS_KEPT = 50;
const JURISDICTION = "jurisdiction-1";
const RESTORE_REASON =
  "The state was copied or restored from a backup, so later halts, denials and spending are forgotten.";

export type HaltResult =
  | { halts: Halt[]; lifted: Halt[]; unreached: string[] }
  /** A resume that a wider halt would leave without effect. */
  | { covering: Halt }
  | "TooManyHalts";

/** Whoever reads that every agent was resumed must also learn that some are still halted. */
function noticeOf(act: HaltAct, halts: Halt[]): Notice {
  const notice = haltChanged(act);
  if (act.kind === "halt" || halts.length === 0) return notice;
  return { ...notice, text: `${notice.text}\nOther halts still in force: ${halts.length}` };
}

/**
 * What holds for all gates: the halts, and the jurisdiction that the worker began in. It is off every check's path: a
 * gate object enrols once, before its first lease, and is told of each change from then on.
 */
export class Registry extends StoredObject implements RegistryPeer {
  // Earlier releases gave it the gate object's tables, and counted those under "schema".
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

  /** Gives the worker's jurisdiction, which is `wanted` if this is the first claim. */
  claimJurisdiction(wanted: string): string {
    if (this.db.get(JURISDICTION) === undefined) this.db.put(JURISDICTION, wanted);
    return this.db.get(JURISDICTION) as string;
  }

  enrol(gate: string): HaltList {
    const { gates } = this;
    if (!gates.has(gate)) this.db.put("enrolled", gates.set(gate, false));
    return this.list;
  }

  /** A halt replaces one of the same scope, and a resume lifts only that one: a narrower halt may be someone else's. */
  async change(act: HaltAct, deployed: string[], deadline: number, origin?: string): Promise<HaltResult> {
    await checkJurisdiction(this.env, this.db, deployed);
    // A halt is better late than never.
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
    // Stored with the change, in case a gate cannot be told or this object dies first.
    void this.ctx.storage.setAlarm(Math.min(this.webhooks.nextDue, Date.now() + RETELL_AFTER_MS));
    return { halts, lifted, unreached: await this.tell(concerned) };
  }

  async alarm(): Promise<void> {
    await Promise.all([this.webhooks.sendDue(), this.tell(this.owed)]);
    if (this.nextDue < Infinity) await this.ctx.storage.setAlarm(this.nextDue);
  }

  private record(act: HaltAct, halts: Halt[], version: number, origin?: string): void {
    this.db.put("haltList", { version, halts, acts: [...this.list.acts, { ...act, version }].slice(-ACTS_KEPT) });
    this.webhooks.add(noticeOf(act, halts), origin);
  }

  /** Once for each restore. No gate needs to be told, since each enrols again before it gives a lease. */
  private haltAfterRestore(haltAt: number | undefined): void {
    if (!haltAt || this.db.get(RESTORE_HALTED) === haltAt) return;
    const { version, halts } = this.list;
    const halt = { reason: RESTORE_REASON, by: "margingate serve", at: iso(haltAt) };
    // Someone's halt of every gate keeps its reason.
    const isHalted = halts.some((other) => isSameScope(other, {}));
    this.db.transaction(() => {
      // The version jumps, since in a backup of a running server a gate may know a later one than this object does.
      this.record({ kind: "halt", ...halt }, isHalted ? halts : [...halts, halt], Math.max(version + 1, haltAt));
      this.db.put(RESTORE_HALTED, haltAt);
    });
  }

  private get nextDue(): number {
    return Math.min(this.webhooks.nextDue, this.owed.length > 0 ? Date.now() + RETELL_AFTER_MS : Infinity);
  }

  private get list(): HaltList {
    return this.db.get<HaltList>("haltList") ?? { version: 0, halts: [], acts: [] };
  }

  /** The gates that have yet to hear of a change. */
  private get owed(): string[] {
    return [...this.gates].filter(([, isOwed]) => isOwed).map(([gate]) => gate);
  }

  /** Gives the gates that could not be told. */
  private async tell(gates: string[]): Promise<string[]> {
    const { list } = this;
    const failures = gates.map(async (gate) => {
      try {
        await gatePeer(this.env, gate, TELL_TIMEOUT_MS).acceptHalts(gate, list);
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

  /** Every gate that was ever deployed, and whether it is owed news. One may come back with a later deploy. */
  private get gates(): Map<string, boolean> {
    return this.db.get<Map<string, boolean>>("enrolled") ?? new Map();
  }
}
