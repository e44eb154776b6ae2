import { hasRemotePart } from "../decide/parts.ts";
import { DEFAULT_DOER } from "../decide/request.ts";
import { MargingateError } from "../errors.ts";
import type { Gate } from "../gate/types.ts";
import type { Environment } from "../gate/values.ts";
import { cached } from "./cached.ts";
import { type CheckedEpisode, checkEpisode, EpisodeError } from "./episode.ts";
import { lookalikes } from "./lookalikes.ts";
import { type Pool, PoolBuilder } from "./pool.ts";
import type { ScoredEpisode } from "./scored-episode.ts";
import { isTransient, scoreEpisode } from "./scoring.ts";
import { servingTest } from "./serving-test.ts";
import { Stage } from "./stage.ts";
import { EpisodeStore } from "./store.ts";

/** Each episode is validated, so they may come straight from `JSON.parse`. */
export type Episodes = Iterable<unknown> | AsyncIterable<unknown>;

export interface LoadOptions {
  /** The environment from which `remote` parts read their URL and headers. */
  env?: Environment;
  /** Goes on even if a part fails on more than 1% of the episodes. */
  allowFailures?: boolean;
  /** How many episodes may wait on asynchronous parts at once. Default 4. */
  concurrency?: number;
  /** Called with the number of episodes read so far. */
  onProgress?: (episodes: number) => void;
}

export const AGNOSTIC_STRATUM = "*";

export function stratumName({ mode }: Pick<Gate["risk"], "mode">, doer: string | null | undefined): string {
  return mode === "agnostic" ? AGNOSTIC_STRATUM : (doer ?? DEFAULT_DOER);
}

const PROGRESS_EVERY = 256;
/** A remote part that is down costs a time-out for each episode, so loading stops if the first 100 all fail. */
const EARLY_FAILURES = 100;

function checkVariants(gate: Gate): void {
  if (!gate.weight) return;
  const refuse = (why: string) =>
    new MargingateError("UnsupportedVariants", `"weight" cannot be combined with ${why}. Remove one of the two`);
  if (gate.risk.guarantee === "high-probability") {
    throw refuse("the high-probability guarantee: the weighted bound holds in expectation only");
  }
  if (gate.probes.length > 0) {
    throw refuse("probes: the two stages would have different thresholds, and the bound needs one");
  }
}

/** One stratum's episodes. */
export interface Loaded {
  pool: Pool;
  /** How many episodes were left out because they ended in a transient answer. */
  transient: number;
  /** How many of the remaining episodes are marked as simulated. */
  simulated: number;
  /** How many episodes have each kind of gap, by the gap's description. */
  gaps: Map<string, number>;
  servingTest: ReturnType<typeof servingTest>;
  /** Warnings about near-identical names. They may contain group names, so they stay out of the artefact. */
  lookalikes: string[];
}

const MOST_GAPS = 10;
const MOST_ACTIONS = 10_000;
const EXPOSED =
  "a hazard or a rule might have removed an earlier candidate, and let through a later unsafe candidate that has no score. Each such episode counts as a loss. Record the session as `world`, and record the values that the rules read.";

/** Throws if a stage of the episode was refused. */
function countGaps(gaps: Loaded["gaps"], position: number, episode: ScoredEpisode): void {
  let found: Set<string> | undefined;
  for (const stage of [episode, ...(episode.extras?.afterProbe ?? [])]) {
    if (stage?.shape.refusal) throw new EpisodeError(position, stage.shape.refusal);
    if (stage?.shape.gapWarnings) found = new Set([...(found ?? []), ...stage.shape.gapWarnings]);
    if (stage?.exposesUnsafe()) found = new Set(found).add(EXPOSED);
  }
  for (const gap of found ?? []) if (gaps.has(gap) || gaps.size < MOST_GAPS) gaps.set(gap, (gaps.get(gap) ?? 0) + 1);
}

/** Scores every episode once, and sorts them into strata. */
export async function loadStrata(gate: Gate, episodes: Episodes, options: LoadOptions): Promise<Map<string, Loaded>> {
  const { env, allowFailures, concurrency = 4, onProgress } = options;
  checkVariants(gate);
  const store = new EpisodeStore();
  type Loading = Omit<Loaded, "pool" | "lookalikes"> & { builder: PoolBuilder; actions: Set<string> };
  const strata = new Map<string, Loading>();
  const stratumOf = (doer: string | null | undefined) =>
    cached(strata, stratumName(gate.risk, doer), () => ({
      builder: new PoolBuilder(),
      actions: new Set<string>(),
      transient: 0,
      simulated: 0,
      gaps: new Map(),
      servingTest: servingTest(gate, env),
    }));

  const waiting: { position: number; episode: CheckedEpisode; pending: Promise<ScoredEpisode> }[] = [];
  let allFailed = hasRemotePart(gate) && !allowFailures;

  const collect = async (leave: number) => {
    while (waiting.length > leave) {
      const { position, episode, pending } = waiting.shift() as (typeof waiting)[number];
      const scored = await pending;
      const { labels, error } = scored.shape;
      if (gate.weight && !labels) {
        throw new EpisodeError(
          position,
          'its inputs were cut or no longer validate, so its "weight" is unknown. Use episodes with complete inputs, or remove "weight" from the gate',
        );
      }
      allFailed &&= labels !== null && new Stage(gate, scored, "likeliest").error !== undefined;
      if (allFailed && position === EARLY_FAILURES) {
        throw new MargingateError("TooManyFailures", `the first ${position} episodes all failed: ${error}`);
      }
      const stratum = stratumOf(episode.doer);
      countGaps(stratum.gaps, position, scored);
      if (isTransient(scored)) stratum.transient++;
      else {
        stratum.builder.add(store.add(scored), episode.group ?? null);
        if (episode.simulated === true) stratum.simulated++;
      }
      if (stratum.actions.size < MOST_ACTIONS) for (const name of scored.shape.names) stratum.actions.add(name);
      if (!episode.cut) stratum.servingTest.offer(position, episode, scored);
      if (position % PROGRESS_EVERY === 0) onProgress?.(position);
    }
  };

  let position = 0;
  for await (const given of episodes) {
    const episode = checkEpisode(gate, given, ++position);
    if (gate.weight && (episode.group ?? null) !== null) {
      const why = `episode ${position} has a group, and "weight" cannot be combined with groups, because a weight applies to a single decision. Remove "weight" from the gate`;
      throw new MargingateError("UnsupportedVariants", why);
    }
    waiting.push({ position, episode, pending: scoreEpisode(gate, episode, position, env) });
    await collect(Math.max(concurrency - 1, 0));
  }
  await collect(0);
  onProgress?.(position);
  if (gate.risk.mode === "agnostic") stratumOf(undefined);
  return new Map(
    Array.from(strata, ([name, { builder, actions, ...rest }]) => {
      const alike = [...lookalikes("actions", actions), ...lookalikes("groups", builder.groups)];
      return [name, { pool: builder.build(store), lookalikes: alike, ...rest }];
    }),
  );
}

/** Warns about near-identical names of doers, actions and groups. */
export function warningsAboutNames(strata: ReadonlyMap<string, Loaded>): string[] {
  return [...lookalikes("doers", strata), ...new Set([...strata.values()].flatMap((loaded) => loaded.lookalikes))];
}
