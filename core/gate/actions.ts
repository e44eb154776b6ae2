import { describeIssue } from "../errors.ts";
import { parseInput } from "../parse-input.ts";
import type { AnyGate } from "./types.ts";
import type { Action } from "./values.ts";

/** The entry of `actions` for every name that has none of its own. */
export const OTHER_ACTIONS = "*";

/** The usual case, and several times cheaper to see than where two values differ. */
function haveSameFields(before: Record<string, unknown>, after: Record<string, unknown>): boolean {
  let surplus = 0;
  for (const key in before) {
    if (before[key] !== after[key] || before[key] === undefined) return false;
    surplus--;
  }
  for (const _ in after) surplus++;
  return surplus === 0;
}

/** The path to the first place where parsing changed what was sent. */
function firstChange(sent: unknown, parsed: unknown): string[] | undefined {
  if (sent === parsed || Object.is(sent, parsed)) return undefined;
  if (typeof sent !== "object" || typeof parsed !== "object" || !sent || !parsed) return [];
  if (Array.isArray(sent) !== Array.isArray(parsed)) return [];
  const before = sent as Record<string, unknown>;
  const after = parsed as Record<string, unknown>;
  if (haveSameFields(before, after)) return undefined;
  for (const key of Object.keys(before)) {
    const change = Object.hasOwn(after, key) ? firstChange(before[key], after[key]) : [];
    if (change) return [key, ...change];
  }
  for (const key in after) if (!Object.hasOwn(before, key)) return [key];
  return undefined;
}

/**
 * Why an action is invalid, if it is. The tool runs with what was sent, so a schema that would strip, coerce or
 * default an argument refuses it instead. The schema is given `copy`, which it may change.
 */
export function actionProblem({ actions }: AnyGate, action: Action, copy = action.args): string | undefined {
  if (!actions) return undefined;
  const listed = actions.get(action.name) ?? actions.get(OTHER_ACTIONS);
  if (!listed) return "the gate has no such action";
  const parsed = parseInput(listed.args, copy);
  if (!parsed.success) return describeIssue(parsed.error);
  const change = firstChange(action.args, parsed.data);
  return change && `${change.join(".") || "args"}: not named by the schema, or not given exactly as it requires`;
}

export function isReadOnly({ actions }: AnyGate, name: string): boolean {
  return actions?.get(name)?.readOnly === true;
}
