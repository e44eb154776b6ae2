import { z } from "zod";
import { partOf, suppliedParts } from "../decide/parts.ts";
import { checkRequestSchema, idSchema } from "../decide/request.ts";
import { describeIssue, MargingateError } from "../errors.ts";
import type { Gate } from "../gate/types.ts";
import { isRecord } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Recorded } from "../reads/track.ts";
import { sessionViewSchema } from "../world/types.ts";

const request = checkRequestSchema.shape;
const label = z.boolean().nullable();

const identity = {
  // The artefact names each doer, and a name with a lone surrogate cannot be put in canonical JSON to be signed.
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
  /** The versions of the supplied parts. An episode with another version than the gate's is refused. */
  versions: request.versions,
  stage: request.stage,
  actor: request.actor,
  /** One label for each candidate. A candidate with a null or missing label counts as unsafe. */
  unsafe: z.union([z.array(label), label], "expected true, false or null for each candidate").optional(),
  /** The family of hypotheses that proved right. */
  trueFamily: z.string().nullish(),
  /** By probe name: the episode that followed that probe. */
  afterProbe: z.custom<Record<string, unknown>>(isRecord, "expected episodes by probe name").nullish(),
  /** In an episode under `afterProbe`: the probe itself did harm. Null, for "cannot tell", counts as harm. */
  probeUnsafe: label.optional(),
  /** The session as the check saw it. */
  world: sessionViewSchema.nullish(),
  /** Says that the context, and the candidates marked true, passed validation when the check was decided. */
  wasValid: z.union([z.boolean(), z.object({ candidates: z.array(z.boolean()) })]).optional(),
});

/** One labelled decision point. Fields that are not named here are ignored. */
export const episodeSchema = z.discriminatedUnion("cut", [
  wholeEpisode,
  // A ledger entry whose inputs were too large to keep.
  z.object({ ...identity, cut: z.literal(true), unsafe: z.unknown().optional() }),
]);

export type Episode = z.input<typeof episodeSchema>;
/** Which fields a sheet has columns for. The other fields of the row's episode are placeholders. */
export interface SheetRecord {
  name: boolean;
  args: boolean;
  context: Recorded;
  metadata: Recorded;
}

/** The key of an episode's `SheetRecord`. It is a symbol, so that no field of a log can be mistaken for it. */
export const SHEET = Symbol.for("margingate.sheet");

export interface WholeEpisode extends z.output<typeof wholeEpisode> {
  sheet?: SheetRecord;
  /** Set if invalid `metadata` was dropped: why it was invalid. */
  strayMetadata?: string;
}

export type CheckedEpisode = WholeEpisode | Extract<z.output<typeof episodeSchema>, { cut: true }>;

/** An episode that cannot be used. */
export class EpisodeError extends MargingateError {
  /** The episode's position in the input, counting from 1. */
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
  // Labels are matched to candidates by position, so a missing label could shift all the others.
  if (length !== candidates.length) {
    return `unsafe: expected ${candidates.length} (one label for each candidate, null if unknown), found ${length}`;
  }
  if (stage === 1 && episode.stage === 2)
    return "stage: a second stage belongs in its parent's afterProbe. Move it there, under the probe's name";
  for (const name of suppliedParts(gate)) {
    const expected = partOf(gate, name)?.version;
    const stated = versions?.[name] ?? expected;
    if (stated !== expected)
      return `versions.${name}: the gate expects "${expected}", and this states "${stated}". Use only episodes of the gate's version`;
  }
  return undefined;
}

const compiledSchema = z.compile(episodeSchema);

const withMetadata = z.object({ metadata: request.metadata.nullable() });

/** Validates an episode. If `given` is an entry of `afterProbe`, `probe` is that entry's name. */
export function checkEpisode(gate: Gate, given: unknown, position: number, probe?: string): CheckedEpisode {
  const refuse = (problem: string) =>
    new EpisodeError(position, probe === undefined ? problem : `afterProbe.${probe}: ${problem}`);
  // To a gate with no sessions, `world` is just another field to ignore.
  const hasStrayWorld = !gate.world && isRecord(given) && given.world !== undefined;
  let own = hasStrayWorld ? { ...given, world: undefined } : given;
  const metadata = isRecord(own) ? own.metadata : undefined;
  // Logs often have an unrelated field called `metadata`. An invalid one is an error only if the gate reads it.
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
