import { contains, type Halt, type HaltScope, reachesGate } from "../../../core/controls/halts.ts";
import { messageOf } from "../../../core/errors.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { Env } from "../../env.ts";
import { log } from "../../log.ts";
import type { Database } from "../../storage/database.ts";
import { gateObject } from "../../storage/reach.ts";

/** Shorter than a worker's patience, so that it hears which gate was not reached. */
const TELL_TIMEOUT_MS = 2000;
const ACTS_KEPT = 50;

export interface HaltAct extends Halt {
  kind: "halt" | "resume";
}

/** Every halt in force, and the latest acts. Each act raises the version by one. */
export interface HaltList {
  version: number;
  halts: Halt[];
  acts: (HaltAct & { version: number })[];
}

export type HaltResult =
  | { halts: Halt[]; lifted: Halt[]; unreached: string[] }
  /** A resume that a wider halt would leave without effect. */
  | { covering: Halt }
  | "TooManyHalts";

/**
 * The one list of halts, for all gates. It is off every check's path: a gate object enrols once, before its first
 * lease, and is told of each change from then on.
 */
export class HaltRegister {
  private readonly env: Env;
  private readonly db: Database;

  constructor(env: Env, db: Database) {
    this.env = env;
    this.db = db;
  }

  get list(): HaltList {
    return this.db.get<HaltList>("haltList") ?? { version: 0, halts: [], acts: [] };
  }

  /** The gates that have yet to hear of a change. */
  get owed(): string[] {
    return [...this.gates].filter(([, isOwed]) => isOwed).map(([gate]) => gate);
  }

  enrol(gate: string): HaltList {
    const { gates } = this;
    if (!gates.has(gate)) this.db.put("enrolled", gates.set(gate, false));
    return this.list;
  }

  /** A halt replaces one of the same scope, and a resume lifts all that lie within its scope. */
  async change(act: HaltAct, deployed: string[], announce: () => void): Promise<HaltResult> {
    const { kind, ...halt } = act;
    const { list } = this;
    const isWider = (other: HaltScope) => contains(other, act) && !contains(act, other);
    const covering = list.halts.find(isWider);
    if (kind === "resume" && covering) return { covering };
    const goes = (other: Halt) => contains(act, other) && (kind === "resume" || contains(other, act));
    const halts = [...list.halts.filter((other) => !goes(other)), ...(kind === "halt" ? [halt] : [])];
    const isAdded = halts.length > list.halts.length;
    if (isAdded && act.doer !== undefined && halts.length > LIMITS.halts) return "TooManyHalts";

    const version = list.version + 1;
    const { gates } = this;
    const concerned = [...new Set([...gates.keys(), ...deployed])].filter((gate) => reachesGate(act, gate));
    for (const gate of concerned) gates.set(gate, true);
    const lifted = kind === "resume" ? list.halts.filter(goes) : [];
    this.db.transaction(() => {
      this.db.put("haltList", { version, halts, acts: [...list.acts, { ...act, version }].slice(-ACTS_KEPT) });
      this.db.put("enrolled", gates);
      if (kind === "halt" || lifted.length > 0) announce();
    });
    return { halts, lifted, unreached: await this.tell(concerned) };
  }

  /** Gives the gates that could not be told. */
  async tell(gates: string[]): Promise<string[]> {
    const { list } = this;
    const failures = gates.map(async (gate) => {
      try {
        await gateObject(this.env, gate, TELL_TIMEOUT_MS).acceptHalts(gate, list);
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
