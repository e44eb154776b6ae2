import type { Gate } from "../../gate/types.ts";
import type { Table } from "../table.ts";
import { boundPer, Losses, rankByWeight } from "./losses.ts";

/** For `risk.cost`: a decision loses its stake, as a share of `max`. Counted by task, the largest loss is the task's. */
export function stakeLosses({ risk }: Gate, table: Table, max: number): Losses {
  const { pool } = table;
  const critical: number[] = [];
  const rises: number[] = [];
  /** As the threshold falls past each score, the worst loss so far may rise. */
  const addEnvelope = (start: number, end: number, weight: number) => {
    const losses: [upTo: number, cost: number][] = [];
    for (let at = start; at < end; at++) table.forEachCost(at, (upTo, cost) => losses.push([upTo, cost]));
    let worst = 0;
    for (const [upTo, cost] of losses.sort(([a], [b]) => b - a || 0)) {
      if (cost <= worst) continue;
      critical.push(upTo);
      rises.push((weight * (cost - worst)) / max);
      worst = cost;
    }
  };
  const byTask = boundPer(risk, pool) === "task";
  pool.forEachUnit((start, end) => {
    if (byTask) addEnvelope(start, end, 1);
    else for (let at = start; at < end; at++) addEnvelope(at, at + 1, 1 / (end - start));
  });
  return new Losses(rankByWeight(critical, rises, pool.units), pool.units);
}
