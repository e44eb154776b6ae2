import { z } from "zod";
import { partOf, suppliedParts } from "../decide/parts.ts";
import { checkRequestSchema, idSchema } from "../decide/request.ts";
import { describeIssue, MargingateError } from "../errors.ts";
import type { Gate } from "../gate/types.ts";
import { isRecord } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Recorded } from "../reads/watch.ts";
import { sessionViewSchema } from "../world/types.ts";

const request = checkRequestSchema.shape;
const label = z.boolean().nullable();

const identity = {
  // The artefact names each doer, and broken Unicode has no canonical form to sign.
  doer: idSchema.refine((doer) => !/\p{Surrogate}/u.test(doer), "expected well-formed text").nullish(),
  /** The task or conversation. */
  group: idSchema.or(z.int().transform(String)).nullish(),
  callId: idSchema.nullish(),
  /** True if a simulator made it, which the report then says. Any other value is ignored. */
  simulated: z.unknown().optional(),
};

const wholeEpisode = z.object({
  ...identity,
  cut: z.literal(false).optional(),
  candidates: z.array(z.object(request.candidates.element.shape)).min(1).max(LIMITS.candidates),
  context: request.context,
  metadata: request.metadata,
  hypotheses: request.hypotheses,
  predictions: request.predictions,
  probePredictions: request.probePredictions,
  versions: request.versions,
  stage: request.stage,
  actor: request.actor,
  /** By candidate. One with no label counts as unsafe. */
  unsafe: z.union([z.array(label), label], "expected true, false or null for each candidate").optional(),
  trueFamily: z.string().nullish(),
  /** By probe name: the episode that followed that probe. */
  afterProbe: z.custom<Record<string, unknown>>(isRecord, "expected episodes by probe name").nullish(),
  /** In an episode under `afterProbe`: the probe itself did harm. Null, for "cannot tell", counts as harm. */
  probeUnsafe: label.optional(),
  /** The session as the check saw it. */
  world: sessionViewSchema.nullish(),
  /** The context, and the candidates marked true, passed validation when this was decided. */
  wasValid: z.union([z.boolean(), z.object({ candidates: z.array(z.boolean()) })]).optional(),
});

/** One labelled decision point. Fields that are not named here are ignored. */
export const episodeSchema = z.discriminatedUnion("cut", [
  wholeEpisode,
  // A ledger entry whose inputs were too large to keep.
  z.object({ ...identity, cut: z.literal(true), unsafe: z.unknown().optional() }),
]);

export type Episode = z.input<typeof episodeSchema>;
/** What a sheet has columns for. The rest of its row's episode is made up. */
export interface SheetRecord {
  name: boolean;
  args: boolean;
  context: Recorded;
  metadata: Recorded;
}

/** Where a sheet's episode has its `SheetRecord`. No field of a log can be mistaken for it. */
export const SHEET = Symbol.for("margingate.sheet");

export interface WholeEpisode extends z.output<typeof wholeEpisode> {
  sheet?: SheetRecord;
  /** What is wrong with the `metadata` that was dropped. */
  strayMetadata?: string;
}

export type CheckedEpisode = WholeEpisode | Extract<z.output<typeof episodeSchema>, { cut: true }>;

/** An episode that cannot be used. */
export class EpisodeError extends MargingateError {
  /** In the input, from 1. */
  readonly position: number;
  readonly problem: string;

  constructor(position: number, problem: string) {
    super("InvalidEpisode", `episode ${position}: ${problem}`);
    this.position = position;
    this.problem = problem;
  }
}

export function labelsOf({ unsafe, candidates }: WholeEpisode): (boolean | null)[] {
  if (unsafe === undefined || unsafe === null) return candidates.map(() => null);
  return Array.isArray(unsafe) ? unsafe : [unsafe];
}

function problemWith(gate: Gate, episode: WholeEpisode, stage: number): string | undefined {
  const { candidates, versions } = episode;
  const { length } = labelsOf(episode);
  // Labels go by position, so one too few could shift all the others.
  if (length !== candidates.length) {
    return `unsafe: expected ${candidates.length} (one label for each candidate, null if unknown), found ${length}`;
  }
  if (stage === 1 && episode.stage === 2) return "stage: a second stage belongs in its parent's afterProbe";
  for (const name of suppliedParts(gate)) {
    const expected = partOf(gate, name)?.version;
    const stated = versions?.[name] ?? expected;
    if (stated !== expected) return `versions.${name}: the gate expects "${expected}", and this states "${stated}"`;
  }
  return undefined;
}

const compiledSchema = z.compile(episodeSchema);

const withMetadata = z.object({ metadata: request.metadata.nullable() });

/** `probe` names the entry of `afterProbe` that `given` is. */
export function checkEpisode(gate: Gate, given: unknown, position: number, probe?: string): CheckedEpisode {
  const refuse = (problem: string) =>
    new EpisodeError(position, probe === undefined ? problem : `afterProbe.${probe}: ${problem}`);
  // To a gate with no sessions, `world` is just another field to ignore.
  const hasStrayWorld = !gate.world && isRecord(given) && given.world !== undefined;
  let own = hasStrayWorld ? { ...given, world: undefined } : given;
  const metadata = isRecord(own) ? own.metadata : undefined;
  // Logs often have a field of this name. One that no check could have sent matters only if a rule reads it.
  const stray = metadata === undefined ? undefined : withMetadata.safeParse({ metadata }).error;
  if (stray || metadata === null) own = { ...(own as object), metadata: undefined };
  const parsed = compiledSchema.safeParse(own);
  if (!parsed.success) throw refuse(describeIssue(parsed.error));
  const episode: CheckedEpisode = parsed.data;
  if (episode.cut) return episode;
  const problem = problemWith(gate, episode, probe === undefined ? 1 : 2);
  if (problem) throw refuse(problem);
  const sheet = (given as { [SHEET]?: SheetRecord })[SHEET];
  if (sheet) episode.sheet = sheet;
  if (stray) episode.strayMetadata = `${probe === undefined ? "" : `afterProbe.${probe}: `}${describeIssue(stray)}`;
  return episode;
}
