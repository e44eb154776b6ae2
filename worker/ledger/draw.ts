import { cached } from "../../core/calibrate/cached.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { taskOfAnyKey } from "../../core/ledger/identity.ts";
import { newNonce } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import type { SamplePoint } from "../objects/ledger/scan.ts";
import type { SampledCall } from "../objects/protocol.ts";

const PASSES_KEPT = 10;
/** The most decisions, including repeats, that an isolate has the memory for. */
const MOST_HELD = 3 * LIMITS.sampleDecisions;

type Point = SamplePoint & { id: string; shard: string };

/** The decisions of one sampled call or task. */
class Unit {
  firstStages = 0;
  /** How many decisions this unit keeps in memory. */
  held = 0;
  /** By call. */
  private readonly points = new Map<string, Point>();
  /** Decisions that named a probe, by id. A second stage may follow a repeat, which must then be sampled with it. */
  private readonly probing = new Map<string, Point>();
  /** The certified decisions of each call. Any of them may be the one that ran. */
  private readonly certified = new Map<string, Point[]>();

  constructor(readonly task: string) {}

  add(point: Point): void {
    const { id, at, says, call, namesProbe } = point;
    const chosen = this.points.get(call);
    if (!chosen || says > chosen.says || (says === chosen.says && at < chosen.at)) this.points.set(call, point);
    const passes = this.certified.get(call) ?? [];
    const isKeptPass = point.certified !== undefined && passes.length < PASSES_KEPT;
    if (isKeptPass) this.certified.set(call, [...passes, point]);
    if (namesProbe) this.probing.set(id, point);
    if (!chosen && point.parent === undefined) this.firstStages++;
    if (!chosen || isKeptPass || namesProbe) this.held++;
  }

  /** The ids of its decisions that a second stage may follow. */
  get parents(): string[] {
    return [...this.probing.keys()];
  }

  /** The decision ids in time order. A second stage is included only together with its first. */
  ids(): string[] {
    const points = [...this.points.values()].flatMap((point) => {
      if (point.parent === undefined) return point;
      const parent = this.probing.get(point.parent);
      return parent ? [parent, point] : [];
    });
    return [...new Set(points.sort((a, b) => a.at - b.at).map(({ id }) => id))];
  }

  /** Each call's certified repeats, and the decision that ended it: its second stage, if one followed a PROBE. */
  calls(): SampledCall[] {
    const points = [...this.points.values()].sort((a, b) => b.at - a.at);
    const followed = new Map(points.map((point) => [this.probing.get(point.parent ?? "")?.call, point]));
    return points.flatMap((first) => {
      const { watch, doer, task, parent, verdict, call, at } = first;
      if (parent !== undefined || watch === undefined) return [];
      const last = (verdict === "PROBE" && followed.get(call)) || first;
      const repeats = this.certified.get(call)?.filter((repeat) => repeat.watch === watch) ?? [];
      return [...new Set([last, ...repeats])].map(({ shard, seq, certified, exempt }) => ({
        shard,
        seq,
        watch,
        doer,
        task,
        call,
        at,
        certified,
        exempt,
      }));
    });
  }
}

/** Draws a uniform sample by giving each call (or task) a random rank, and keeping the `size` lowest that fit. */
export class Draw {
  private readonly salt = newNonce();
  private kept = new Map<string, Unit>();
  /** The lowest rank that has been dropped. Ranks are hexadecimal, so all are below "g". */
  private cutOff = "g";
  /** A cache of each unit's rank, cleared at each trim. */
  private ranks = new Map<string, string>();

  constructor(
    private readonly size: number,
    private readonly byTask: boolean,
    /** Imported calls have the importer's key, although other calls of their tasks may have been checked live. */
    private readonly hasImports = false,
  ) {}

  get units(): Unit[] {
    return [...this.kept.values()];
  }

  /**
   * Whether a drawn unit did not fit. This is final only after the last decision, as smaller units may yet replace it.
   */
  get isCutShort(): boolean {
    return this.kept.size < this.size && this.cutOff !== "g";
  }

  /** Returns undefined if the point's rank is too high to be in the sample. */
  unitOf({ task: ofKey, call }: SamplePoint): Unit | undefined {
    const task = this.hasImports ? taskOfAnyKey(ofKey) : ofKey;
    const name = this.byTask ? task : call;
    const rank = this.ranks.get(name) ?? sha256HexSync(this.salt + name);
    this.ranks.set(name, rank);
    if (rank >= this.cutOff) return undefined;
    return cached(this.kept, rank, () => new Unit(task));
  }

  trim(): void {
    const ranked = [...this.kept].sort(([a], [b]) => (a < b ? -1 : 1));
    this.kept = new Map();
    this.ranks = new Map();
    let [calls, held] = [0, 0];
    for (const [rank, unit] of ranked) {
      calls += unit.firstStages;
      held += unit.held;
      if (this.kept.size === this.size || calls > LIMITS.sampleDecisions || held > MOST_HELD) {
        this.cutOff = rank;
        return;
      }
      this.kept.set(rank, unit);
    }
  }
}
