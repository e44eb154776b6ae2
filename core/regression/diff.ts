import { cached } from "../calibrate/cached.ts";
import type { Decision } from "../decide/steps.ts";
import type { Records } from "../episodes/calls.ts";
import type { Action } from "../gate/values.ts";
import { mapInOrder } from "../in-order.ts";
import type { Answer } from "./answers.ts";
import type { Obstacle, Rejudge } from "./rejudge.ts";

const EXAMPLES = 3;

export interface Change {
  id: string;
  at: string;
  doer: string;
  /** The action that the recorded decision is about. */
  action: Action | null;
  /** The decision that the caller got, if a mode, an approval or a control made it differ from `before`. */
  served?: Decision;
  before: Answer;
  after: Answer;
  /** The error that the gate now gives. */
  error?: string;
}

type Outcome = Pick<Answer, "decision" | "reasonCode">;

export interface DiffSummary {
  decisions: number;
  changed: number;
  unchanged: number;
  unjudged: number;
  /** Commonest first. */
  kinds: { before: Outcome; after: Outcome; count: number }[];
  /** With the ids of the first few. */
  whyUnjudged: { why: Obstacle; count: number; examples: string[] }[];
}

const outcomeOf = ({ decision, reasonCode }: Answer): Outcome => ({ decision, reasonCode });
const commonestFirst = <Item extends { count: number }>(items: Map<string, Item>) =>
  [...items.values()].sort((a, b) => b.count - a.count);

/** Decides `atOnce` records at a time, passes each change to `onChange` in order, and keeps only counts. */
export async function diff(
  rejudge: Rejudge,
  records: Records,
  atOnce: number,
  onChange: (change: Change) => Promise<void>,
): Promise<DiffSummary> {
  const counts = { decisions: 0, changed: 0, unchanged: 0, unjudged: 0 };
  const kinds = new Map<string, DiffSummary["kinds"][number]>();
  const causes = new Map<string, DiffSummary["whyUnjudged"][number]>();
  const judged = mapInOrder(records, atOnce, async (record) => ({ record, judgement: await rejudge.judge(record) }));
  for await (const { record, judgement } of judged) {
    const { id, at, doer, subject, decision } = record;
    counts.decisions++;
    counts[judgement.result]++;
    if (judgement.result === "unjudged") {
      const cause = cached(causes, judgement.why, () => ({ why: judgement.why, count: 0, examples: [] }));
      if (cause.count++ < EXAMPLES) cause.examples.push(id);
    } else if (judgement.result === "changed") {
      const { before, after, error } = judgement;
      const key = `${before.reasonCode} ${after.reasonCode}`;
      cached(kinds, key, () => ({ before: outcomeOf(before), after: outcomeOf(after), count: 0 })).count++;
      const served = decision === before.decision ? undefined : decision;
      await onChange({ id, at, doer, action: subject, served, before, after, error });
    }
  }
  return { ...counts, kinds: commonestFirst(kinds), whyUnjudged: commonestFirst(causes) };
}
