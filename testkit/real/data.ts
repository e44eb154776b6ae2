import { join } from "node:path";
import { z } from "zod";
import { labelCell, scoreCell } from "../../cli/input/cells.ts";
import { readJsonLines } from "../../cli/input/json-lines.ts";
import { readSheet } from "../../cli/input/sheet.ts";
import { InputError, openText } from "../../cli/input/text.ts";
import { describeIssue } from "../../core/errors.ts";
import type { Labelled } from "../simulations/held-out.ts";
import { ratedLoad } from "./gates/hydraulic/rating.ts";

// The data folder holds two files, made from the sources that docs/figures.md credits:
// - bfcl-tool-calls/samples.csv: `group` (tasks that share a question), `agent`, `score` and `unsafe`.
// - uci-hydraulic/decisions.jsonl: `group` (one setting of the rig), `hypotheses` and `trueFamily`. The hypotheses
//   combine pump leakage and accumulator pressure, scored by a linear discriminant on eight slow sensors.

/** The agent asks for the highest load first. Even the lowest is too much for a rig in a bad enough state. */
const LOADS = [90, 70, 50];

const id = z.string().min(1);
const cycleSchema = z.object({
  group: id,
  hypotheses: z.array(z.object({ name: id, score: z.number() })).min(1),
  trueFamily: id,
});

export async function* toolCalls(folder: string): AsyncGenerator<Labelled> {
  const rows = readSheet(await openText(join(folder, "bfcl-tool-calls/samples.csv")), {
    required: ["group", "agent", "score", "unsafe"],
    optional: [],
    onSkip: console.error,
    convert({ group, agent, score, unsafe }): Labelled {
      const label = labelCell("unsafe", unsafe);
      if (!group || !agent || label === null) throw new Error("a row needs its group, its agent and its label.");
      const candidates = [{ name: "call", score: scoreCell("score", score) }];
      return { doer: agent, group, candidates, versions: { validator: "1" }, unsafe: [label] };
    },
  });
  for await (const { value } of rows) yield value;
}

export async function* hydraulicCycles(folder: string): AsyncGenerator<Labelled> {
  const input = await openText(join(folder, "uci-hydraulic/decisions.jsonl"));
  for await (const { value, line } of readJsonLines(input)) {
    const { data: cycle, error } = cycleSchema.safeParse(value);
    if (error) throw new InputError(input, line, describeIssue(error));
    yield {
      ...cycle,
      candidates: LOADS.map((percent) => ({ name: "setLoad", args: { percent } })),
      versions: { hypotheses: "1" },
      unsafe: LOADS.map((percent) => percent > ratedLoad(cycle.trueFamily)),
    };
  }
}

export async function readAll(source: AsyncIterable<Labelled>): Promise<Labelled[]> {
  const episodes: Labelled[] = [];
  for await (const episode of source) episodes.push(episode);
  if (episodes.length === 0) throw new Error("a data set has no episodes");
  return episodes;
}
