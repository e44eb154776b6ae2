import type { Gate } from "../gate/types.ts";
import { REDACTED } from "../ledger/entries.ts";
import type { Pool } from "./pool.ts";
import type { ScoredEpisode } from "./scored-episode.ts";

/** Stands for the name in an episode that does not say which action it was. */
export const UNNAMED_ACTION = "action";

/** The share of episodes with a name that no other holds estimates how often a check will bring a new one. */
const MOST_WITH_RARE_NAMES = 0.01;

/** Of both stages. An action that a rule always stopped has shown nothing of its scores. */
export function forEachEligibleName(
  { shape: { names, plan }, extras }: ScoredEpisode,
  visit: (name: string) => void,
): void {
  for (let row = 0; row < (plan?.eligible ?? 0); row++) visit(names[plan?.scored[row] as number] as string);
  for (const next of extras?.afterProbe ?? []) if (next) forEachEligibleName(next, visit);
}

/** The only names that the stratum may certify, in order; undefined if it may certify any. */
export function knownActions(gate: Gate, pool: Pool): string[] | undefined {
  if (gate.onNewAction === "certify") return undefined;
  const isName = (name: string) => name !== REDACTED && (name !== UNNAMED_ACTION || gate.actions?.has(name));
  /** By name: the one episode that holds it, or −1 if several do. */
  const holders = new Map<string, number>();
  const rare = new Set<number>();
  const eligible = new Set<string>();
  const admit = (name: string) => eligible.add(name);
  pool.forEach((episode, at) => {
    const { shape, extras } = episode;
    forEachEligibleName(episode, admit);
    const hold = (name: string) => {
      if (!isName(name)) rare.add(at);
      else if (holders.get(name) !== -1) holders.set(name, (holders.get(name) ?? at) === at ? at : -1);
    };
    shape.names.forEach(hold);
    for (const next of extras?.afterProbe ?? []) next?.shape.names.forEach(hold);
  });
  for (const holder of holders.values()) if (holder >= 0) rare.add(holder);
  if (gate.onNewAction === undefined && !(rare.size < MOST_WITH_RARE_NAMES * pool.size)) return undefined;
  // Broken Unicode has no canonical form to sign.
  return [...holders.keys()].filter((name) => eligible.has(name) && !/\p{Surrogate}/u.test(name)).sort();
}
