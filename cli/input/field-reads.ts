import { copyOf } from "../../core/decide/copies.ts";
import type { ScoreGate } from "../../core/gate/types.ts";
import type { Action } from "../../core/gate/values.ts";
import { NOTHING_RECORDED, trackReads } from "../../core/reads/track.ts";
import { scorerOf } from "../../core/scorers/index.ts";
import type { ContextColumn } from "./context-columns.ts";
import { headerKey } from "./sheet-header.ts";

/** Runs a learned gate's features, rules, stake and weight on one row, to see which fields of the context they read. */
export async function contextReads(gate: ScoreGate, action: Action, context: unknown) {
  const reads = { fields: new Set<string>(), featuresTakeAll: false };
  const parsed = gate.context?.safeParse(copyOf(context)).data ?? context;
  const features = scorerOf(gate).features?.(gate);
  const weight = (_: Action, seen: unknown) => gate.weight?.(seen);
  for (const part of [features, ...gate.rules.map(({ fires }) => fires), gate.stake, weight]) {
    const tracked = trackReads(copyOf(parsed), NOTHING_RECORDED, "context", (path) => {
      if (path !== "context") reads.fields.add(path.slice("context.".length));
      else if (part === features) reads.featuresTakeAll = true;
    });
    try {
      // Features may be the context itself, which is read only afterwards.
      Object.values((await part?.(copyOf(action), tracked, {})) ?? {});
    } catch {
      // Calibration meets the same failure, and reports it.
    }
  }
  return reads;
}

/** With no schema, a header becomes the field's name. If live checks spell it differently, they would all lack it. */
export async function refuseMisspelt(gate: ScoreGate, action: Action, context: unknown, columns: ContextColumn[]) {
  const { fields, featuresTakeAll } = await contextReads(gate, action, context);
  for (const name of fields) {
    const alike = columns.find(({ title }) => headerKey(title) === headerKey(name));
    if (!alike || columns.some(({ path }) => path[0] === name)) continue;
    const option = `--column "context.${name}=${alike.title}"`;
    throw new Error(`the gate reads context.${name}, but the column is spelt "${alike.title}". Add ${option}.`);
  }
  const odd = featuresTakeAll && columns.find(({ asked, path }) => !asked && /^\p{Lu}|\s/u.test(path[0] as string));
  if (!odd) return;
  const remedy = `Name it with --column "context.NAME=${odd.title}", give the gate a context schema, or remove the column.`;
  throw new Error(`nothing says how checks spell the field in the column "${odd.title}". ${remedy}`);
}
