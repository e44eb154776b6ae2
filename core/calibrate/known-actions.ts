import type { Gate } from "../gate/types.ts";
import { isRedactedText } from "../ledger/entries.ts";
import type { Pool } from "./pool.ts";
import type { ScoredEpisode } from "./scored-episode.ts";

/** The placeholder name for an episode that does not say which action it was. */
export const UNNAMED_ACTION = "action";

/** Whether `name` is a placeholder. The real action could be any action, including one that the gate certifies. */
export function isPlaceholder({ actions }: Gate, name: string): boolean {
  return isRedactedText(name) || (name === UNNAMED_ACTION && !actions?.has(name));
}

/** Visits the name of each scored and safe candidate, in both stages. A candidate that a rule stopped has no score. */
export function forEachSafeName(episode: ScoredEpisode, visit: (name: string) => void): void {
  const { names, plan } = episode.shape;
  for (let row = 0; row < (plan?.eligible ?? 0); row++) {
    const position = plan?.scored[row] as number;
    if (!episode.isUnsafe(position)) visit(names[position] as string);
  }
  for (const next of episode.extras?.afterProbe ?? []) if (next) forEachSafeName(next, visit);
}

/** For each action name: how many tasks have a candidate of that name that was scored and labelled safe. */
export function tasksWithSafe(pool: Pool): Map<string, number> {
  const tasks = new Map<string, number>();
  const lastUnit = new Map<string, number>();
  pool.forEachUnit((start, end, unit) => {
    const count = (name: string) => {
      if (lastUnit.get(name) !== unit) tasks.set(name, (tasks.get(name) ?? 0) + 1);
      lastUnit.set(name, unit);
    };
    for (let at = start; at < end; at++) forEachSafeName(pool.episode(at), count);
  });
  return tasks;
}

/**
 * Whether the episode's only candidate has a name that was never seen to be safe, and so always gets ASK. False if no
 * name is known at all: nothing is certified then anyway, and the threshold still shows what the scores would allow.
 */
export function isNeverCertified(
  gate: Gate,
  { shape: { names, exposure } }: ScoredEpisode,
  known: ReadonlySet<string> | undefined,
): boolean {
  if (!known?.size || names.length !== 1 || exposure) return false;
  return names.every((name) => !known.has(name) && !isPlaceholder(gate, name));
}

/** The sorted action names that the stratum may certify, or undefined if it may certify any. */
export function knownActions(gate: Gate, pool: Pool): string[] | undefined {
  if (gate.onNewAction === "certify") return undefined;
  const isName = (name: string) => !isPlaceholder(gate, name);
  // Episodes that name no action at all say nothing of which ones are new.
  let namesAny = gate.onNewAction === "ask";
  for (let at = 0; at < pool.size && !namesAny; at++) namesAny = pool.episode(at).shape.names.some(isName);
  // A name with a lone surrogate cannot be put in canonical JSON, so it could not be signed.
  return namesAny
    ? [...tasksWithSafe(pool).keys()].filter((name) => isName(name) && !/\p{Surrogate}/u.test(name)).sort()
    : undefined;
}
