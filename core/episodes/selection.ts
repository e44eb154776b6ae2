import type { GateDetail, SampleSummary, ShardStatus } from "../api/replies.ts";
import { cached } from "../calibrate/cached.ts";
import { episodesNeeded, tightestShare } from "../calibrate/floor.ts";
import { stratumName } from "../calibrate/load.ts";
import { MargingateError } from "../errors.ts";
import type { Gate } from "../gate/types.ts";
import { isLabelled } from "../ledger/entries.ts";
import { INFORMATIVENESS, informativenessOf } from "../ledger/identity.ts";
import type { DecisionRecord } from "../ledger/records.ts";
import { LIMITS } from "../limits.ts";
import { Calls, isFirstStage, needsLabel, type Records, taskOfRecord } from "./calls.ts";

// The bound needs episodes that were chosen without regard to how they turned out. So the only selections are all
// the decisions of a range, and samples that the ledger drew.

export interface Range {
  since?: string;
  /** Exclusive. */
  until?: string;
  doer?: string;
}

export interface Sample {
  summary: SampleSummary;
  decisions: DecisionRecord[];
  /** How many of its decisions the ledger no longer has. */
  pruned: number;
}

/** One gate's ledger, wherever it is. */
export interface Ledger {
  status(): Promise<GateDetail>;
  shards(): Promise<ShardStatus[]>;
  /** Just after the newest decision. */
  end(): Promise<string>;
  /** Oldest first. */
  decisions(filter: Range & { stage?: 2 }): Records;
  newestFirst(range: Range): Records;
  /** Newest first. */
  samples(): Promise<SampleSummary[]>;
  sample(id: string): Promise<Sample>;
}

export interface Selection {
  took: Range & { samples?: string[] };
  /** The traffic that it represents. */
  ranges: Range[];
  /** Set if the samples are used only for these strata. */
  onlyFor?: string[];
  /** Oldest first. It is read twice. */
  records: () => Records;
  /** Second stages that came after the range had ended. */
  lateChildren?: () => Records;
  /** For samples: how many of the drawn decisions have since been pruned. */
  pruned: number;
  /** For a range: how many of the ledger's oldest entries are gone. */
  forgotten?: number;
  /** A doer with fewer labelled tasks than this is not calibrated. */
  floor?: number;
}

/** Called for each sample that cannot be used, with the reason. */
export type OnSkip = (id: string, why: string) => void;

export async function wholeRange(ledger: Ledger, range: Range): Promise<Selection> {
  const [end, shards] = await Promise.all([ledger.end(), ledger.shards()]);
  const { until = end, doer } = range;
  return {
    took: range,
    ranges: [range],
    records: () => ledger.decisions({ ...range, until }),
    lateChildren: until < end ? () => ledger.decisions({ since: until, until: end, doer, stage: 2 }) : undefined,
    pruned: 0,
    forgotten: shards.reduce((sum, shard) => sum + shard.pruned.seq, 0),
  };
}

export function within({ since, until, doer }: Range, record: DecisionRecord): boolean {
  const at = Date.parse(record.at);
  return !(at < Date.parse(since ?? "") || at >= Date.parse(until ?? "")) && (doer ?? record.doer) === record.doer;
}

/** The decisions of `parts`, with every second stage that `samples` hold. */
function selectionOf(samples: Sample[], parts: { decisions: DecisionRecord[] }[]): Selection {
  const chosen = parts.flatMap(({ decisions }) => decisions);
  const secondStages = samples.flatMap(({ decisions }) => decisions.filter((record) => !isFirstStage(record)));
  const records = [...new Map([...chosen, ...secondStages].map((record) => [record.id, record])).values()];
  records.sort((a, b) => Date.parse(a.at) - Date.parse(b.at) || (a.id < b.id ? -1 : 1));
  return {
    took: { samples: samples.map(({ summary }) => summary.id) },
    ranges: samples.map(({ summary }) => summary),
    records: () => records,
    pruned: samples.reduce((sum, { pruned }) => sum + pruned, 0),
  };
}

const OF_CALLS = "it drew single calls, and a gate with groupLoss needs whole tasks: draw another";

export async function namedSamples(ledger: Ledger, gate: Gate | undefined, ids: string[]): Promise<Selection> {
  const samples = await Promise.all([...new Set(ids)].map((id) => ledger.sample(id)));
  const unfit = gate?.risk.groupLoss && samples.find(({ summary }) => summary.unit === "call");
  if (unfit)
    throw new MargingateError("InvalidArgument", `the sample ${unfit.summary.id} cannot be used, as ${OF_CALLS}`);
  return selectionOf(samples, samples);
}

function labelledShare(decisions: DecisionRecord[]): number {
  const wanted = decisions.filter((record) => needsLabel(record) || isLabelled(record.label));
  return wanted.filter(({ label }) => isLabelled(label)).length / wanted.length;
}

/** A stratum's decisions in its newest labelled sample, plus those of earlier samples that fall in the same range. */
interface Drawn {
  range: Range;
  share: number;
  samples: Sample[];
  decisions: DecisionRecord[];
}

/** One week's sample is small, so earlier samples top it up, back to when the stratum's alarm last latched. */
function sinceLatch({ events }: GateDetail, stratum: string, { since = "" }: SampleSummary): string | undefined {
  // The list of events is capped. If it is full, a latch may have dropped off, so its oldest event is the limit.
  const latch =
    events.find(({ kind, detail }) => kind === "latch" && detail.stratum === stratum) ?? events[LIMITS.eventsShown - 1];
  return latch && (latch.at < since ? latch.at : since);
}

async function drawnByStratum(ledger: Ledger, gate: Gate, onSkip: OnSkip): Promise<Map<string, Drawn>> {
  const strata = new Map<string, Drawn>();
  let status: GateDetail | undefined;
  for (const { id, doer, unit, standing, since } of await ledger.samples()) {
    if (unit === "call" && gate.risk.groupLoss) {
      onSkip(id, OF_CALLS);
      continue;
    }
    if (doer !== undefined && gate.risk.mode === "agnostic") {
      onSkip(id, "it is of one doer, and this gate's threshold serves them all");
      continue;
    }
    const sample = await ledger.sample(id);
    const share = labelledShare(sample.decisions);
    if (!(share > 0.5)) {
      const why = sample.decisions.length === 0 ? "it has been pruned" : "no more than half of it is labelled";
      if (strata.size === 0) onSkip(id, why);
      continue;
    }
    if (standing) status ??= await ledger.status();
    for (const record of sample.decisions.filter(isFirstStage)) {
      const name = stratumName(gate.risk, record.doer);
      const drawn = cached(strata, name, () => {
        const range = { ...sample.summary, doer: gate.risk.mode === "policy" ? name : undefined };
        if (standing) range.since = sinceLatch(status as GateDetail, name, sample.summary);
        return { range, share, samples: [], decisions: [] };
      });
      // Someone who drew a sample with --since wanted nothing older, so weekly samples go back no further.
      if (
        drawn.samples[0]?.summary.standing &&
        !standing &&
        since &&
        !(Date.parse(drawn.range.since ?? "") > Date.parse(since))
      )
        drawn.range.since = since;
      // A sample that is less fully labelled than the newest would add unlabelled episodes, which count as unsafe.
      if (share < drawn.share || !within(drawn.range, record)) continue;
      if (drawn.samples.at(-1) !== sample) drawn.samples.push(sample);
      drawn.decisions.push(record);
    }
  }
  return strata;
}

/** Unlabelled calls count as unsafe, so a range replaces a too-small sample only if they use at most half of α. */
async function isNearlyAllLabelled({ records }: Selection, { risk }: Gate): Promise<boolean> {
  const calls = await Calls.survey(records());
  let episodes = 0;
  let unlabelled = 0;
  for await (const record of records()) {
    if (!isFirstStage(record) || !calls.representsCall(record) || informativenessOf(record) === INFORMATIVENESS.nothing)
      continue;
    episodes++;
    if (needsLabel(record) && !isLabelled(calls.labelOf(record))) unlabelled++;
  }
  return unlabelled <= (tightestShare(risk) / 2) * episodes;
}

/** A fallback keeps to the sample's range, since older decisions may have been excluded on purpose after drift. */
function rangeOf(drawn: Drawn | undefined): Range {
  const iso = (time?: string) => time && new Date(time).toISOString();
  return { since: iso(drawn?.range.since), until: iso(drawn?.range.until) };
}

function drawnSelection(drawn: Drawn[]): Selection {
  const samples = [...new Set(drawn.flatMap(({ samples }) => samples))];
  return { ...selectionOf(samples, drawn), ranges: drawn.map(({ range }) => range) };
}

/** One doer's labelled samples; or all its decisions, if it has no sample that will do. */
export async function chooseForDoer(ledger: Ledger, gate: Gate, doer: string, onSkip: OnSkip): Promise<Selection> {
  const drawn = gate.risk.mode === "policy" ? (await drawnByStratum(ledger, gate, onSkip)).get(doer) : undefined;
  const isEnough = new Set(drawn?.decisions.map(taskOfRecord)).size >= episodesNeeded(gate);
  if (drawn && isEnough) return drawnSelection([drawn]);
  const range = await wholeRange(ledger, { ...rangeOf(drawn), doer });
  return drawn && !(await isNearlyAllLabelled(range, gate)) ? drawnSelection([drawn]) : range;
}

/** For each doer, its labelled samples; or all its decisions, if it has enough labels and no sample that will do. */
export async function chooseSelections(ledger: Ledger, gate: Gate, onSkip: OnSkip): Promise<Selection[]> {
  const floor = episodesNeeded(gate);
  const everything = async (range: Range) => ({ ...(await wholeRange(ledger, range)), floor });
  const strata = await drawnByStratum(ledger, gate, onSkip);
  if (strata.size === 0) return [await everything({})];

  const { doers } = await ledger.status();
  const labelled = doers.filter(({ labels }) => labels.have >= floor).map(({ doer }) => stratumName(gate.risk, doer));
  const ranges: Selection[] = [];
  for (const name of new Set(labelled)) {
    const drawn = strata.get(name);
    if (new Set(drawn?.decisions.map(taskOfRecord)).size >= floor) continue;
    const range = await everything({ ...rangeOf(drawn), doer: gate.risk.mode === "agnostic" ? undefined : name });
    if (drawn && !(await isNearlyAllLabelled(range, gate))) continue;
    ranges.push(range);
    strata.delete(name);
  }
  if (strata.size === 0) return ranges;
  const onlyFor = ranges.length > 0 ? [...strata.keys()] : undefined;
  return [{ ...drawnSelection([...strata.values()]), onlyFor }, ...ranges];
}
