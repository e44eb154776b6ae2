import { cached } from "../../core/calibrate/cached.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { newNonce } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import type { SamplePoint } from "../objects/ledger/scan.ts";
import type { SampledCall } from "../objects/protocol.ts";

const PASSES_KEPT = 10;
/** Of decisions and their repeats together: what an isolate has the memory for. */
const MOST_HELD = 3 * LIMITS.sampleDecisions;

type Point = SamplePoint & { id: string; shard: string };

/** The decisions of one call that was drawn, or of one task. */
class Unit {
  firstStages = 0;
  /** How many decisions it has taken hold of. */
  held = 0;
  /** By call. */
  private readonly points = new Map<string, Point>();
  /** By id. A second stage may follow a repeat, which then has to come with it. */
  private readonly probing = new Map<string, Point>();
  /** By call. Any of them may be the one that ran. */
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

  /** In order of time. A second stage is of no use without its first. */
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

/** Gives each call, or with `byTask` each task, a random rank, and keeps the lowest `size`, as far as they fit in a sample. */
export class Draw {
  private readonly salt = newNonce();
  private kept = new Map<string, Unit>();
  /** The lowest rank that has been left out. Any rank is below "g". */
  private cutOff = "g";
  /** By unit, since the last trim. */
  private ranks = new Map<string, string>();

  constructor(
    private readonly size: number,
    private readonly byTask: boolean,
  ) {}

  get units(): Unit[] {
    return [...this.kept.values()];
  }

  /** Whether a unit that was drawn did not fit. Until the last decision is in, shorter ones could still take its place. */
  get isCutShort(): boolean {
    return this.kept.size < this.size && this.cutOff !== "g";
  }

  /** Undefined if it cannot be in the sample. */
  unitOf({ task, call }: SamplePoint): Unit | undefined {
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
