import type { Gate } from "../../gate/types.ts";
import { type Budget, floorOf } from "../floor.ts";
import type { Scoring } from "../scorecard.ts";
import type { ScoredEpisode } from "../scored-episode.ts";
import type { Stage, Stages } from "../stage.ts";
import { canProbe, possibleSecondStages, secondStageOf } from "../step-function.ts";
import type { ActionThreshold } from "../stratum.ts";
import type { Table } from "../table.ts";
import { countLosses } from "./count-losses.ts";
import { lambdaAbove } from "./threshold.ts";

/** The best score of an unsafe candidate of that name, whether or not the agent would reach it. */
function bestUnsafe(episode: ScoredEpisode, { scores }: Stage, name: string): number {
  const { names, plan } = episode.shape;
  if (episode.exposesUnsafe(name)) return Number.MAX_VALUE;
  return scores.reduce((best, score, row) => {
    const position = plan?.scored[row] as number;
    return score > best && names[position] === name && episode.isUnsafe(position) ? score : best;
  }, -Infinity);
}

/** Every second stage that the episode has or might have had. An undefined entry is an unknown second stage. */
function secondStages(episode: ScoredEpisode, first: Stage): (ScoredEpisode | undefined)[] {
  const possible = possibleSecondStages(episode, first);
  return canProbe(first) ? [secondStageOf(episode, first), ...possible] : possible;
}

/**
 * The episode's critical score for this action, or undefined if it does not propose it. Unknown cases count as losses.
 */
function criticalScore(
  episode: ScoredEpisode,
  name: string,
  stages: Stages,
  settings: Scoring & { probing: boolean },
): number | undefined {
  const { names, labels } = episode.shape;
  if (!labels) return Number.MAX_VALUE;
  if (!names.includes(name)) return undefined;
  const first = stages(episode, settings);
  const before = bestUnsafe(episode, first, name);
  if (!settings.probing) return before;
  const after = secondStages(episode, first).map((next) =>
    next ? bestUnsafe(next, stages(next, settings), name) : Number.MAX_VALUE,
  );
  return Math.max(before, ...after);
}

/**
 * Whether the action may be proposed only after a probe. That depends on the gate's threshold, so the set of decisions
 * that propose it is not fixed, and no share of them can be promised.
 */
function mayFirstProposeAfterProbe(episode: ScoredEpisode, name: string, stages: Stages, scoring: Scoring): boolean {
  if (episode.shape.names.includes(name)) return false;
  return secondStages(episode, stages(episode, scoring)).some((next) => next?.shape.names.includes(name) ?? true);
}

/**
 * `risk.byAction`: finds each action's own threshold from the episodes that propose it. The losses are counted as if
 * the gate had no threshold, so the two thresholds can be set independently.
 */
export function actionThresholds(
  gate: Gate,
  table: Table,
  stages: Stages,
  settings: Scoring & { probing: boolean },
): ActionThreshold[] {
  const { pool } = table;
  return Object.entries(gate.risk.byAction ?? {}).map(([name, { alpha }]) => {
    let firstStageOnly = false;
    if (settings.probing) {
      pool.forEach((episode) => {
        firstStageOnly ||= mayFirstProposeAfterProbe(episode, name, stages, settings);
      });
    }
    const counted = { ...settings, probing: settings.probing && !firstStageOnly };
    const critical = new Float64Array(pool.size);
    const proposes = new Uint8Array(pool.size);
    pool.forEach((episode, at) => {
      const score = criticalScore(episode, name, stages, counted);
      critical[at] = score ?? -Infinity;
      proposes[at] = Number(score !== undefined);
    });
    const losses = countLosses(gate.risk, table, critical, (at) => proposes[at] === 1);
    const budget: Budget = { ...gate.risk, alpha };
    const theta = losses.theta(budget) ?? Infinity;
    const lambda = Number.isFinite(theta) ? lambdaAbove(gate, table, theta) : theta;
    return { name, lambda, ...(firstStageOnly ? { firstStageOnly } : {}), have: losses.units, need: floorOf(budget) };
  });
}
