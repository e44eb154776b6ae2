import type { Gate } from "../gate/types.ts";
import { isRedactedText } from "../ledger/entries.ts";
import type { Pool } from "./pool.ts";
import type { ScoredEpisode } from "./scored-episode.ts";

/** Stands for the name in an episode that does not say which action it was. */
export const UNNAMED_ACTION = "action";

/** Whether it stands for a name that the episode does not give. Live, that action may be one that is certified. */
export function isPlaceholder({ actions }: Gate, name: string): boolean {
  return isRedactedText(name) || (name === UNNAMED_ACTION && !actions?.has(name));
}

/** Of both stages. An action that a rule always stopped has shown nothing of its scores. */
export function forEachSafeName(episode: ScoredEpisode, visit: (name: string) => void): void {
  const { names, plan } = episode.shape;
  for (let row = 0; row < (plan?.eligible ?? 0); row++) {
    const position = plan?.scored[row] as number;
    if (!episode.isUnsafe(position)) visit(names[position] as string);
  }
  for (const next of episode.extras?.afterProbe ?? []) if (next) forEachSafeName(next, visit);
}

/** By name: how many tasks have such an action that was scored and is labelled safe. */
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
 * Whether its one candidate has never been seen to be safe. With no name known at all nothing is certified either way,
 * and the threshold is left to say what the scores allow.
 */
export function isNeverCertified(
  gate: Gate,
  { shape: { names, exposure } }: ScoredEpisode,
  known: ReadonlySet<string> | undefined,
): boolean {
  if (!known?.size || names.length !== 1 || exposure) return false;
  return names.every((name) => !known.has(name) && !isPlaceholder(gate, name));
}

/** The only names that the stratum may certify, in order; undefined if it may certify any. */
export function knownActions(gate: Gate, pool: Pool): string[] | undefined {
  if (gate.onNewAction === "certify") return undefined;
  const isName = (name: string) => !isPlaceholder(gate, name);
  // Episodes that name no action at all say nothing of which ones are new.
  let namesAny = gate.onNewAction === "ask";
  for (let at = 0; at < pool.size && !namesAny; at++) namesAny = pool.episode(at).shape.names.some(isName);
  // Broken Unicode has no canonical form to sign.
  return namesAny
    ? [...tasksWithSafe(pool).keys()].filter((name) => isName(name) && !/\p{Surrogate}/u.test(name)).sort()
    : undefined;
}
