import { describeIssue } from "../errors.ts";
import { parseInput } from "../parse-input.ts";
import type { AnyGate } from "./types.ts";
import type { Action } from "./values.ts";

/** The catch-all entry of `actions`, for tools that are not listed. */
export const OTHER_ACTIONS = "*";

/** A fast path for the usual case. It is several times cheaper than finding where two values differ. */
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
 * Why an action is invalid, or undefined if it is valid. The tool runs with the arguments as sent, so the action is
 * invalid if its schema would strip, coerce or default an argument. The schema parses `copy`, since it may mutate it.
 */
export function actionProblem({ actions }: AnyGate, action: Action, copy = action.args): string | undefined {
  if (!actions) return undefined;
  const listed = actions.get(action.name) ?? actions.get(OTHER_ACTIONS);
  if (!listed) return "the gate has no such action";
  const parsed = parseInput(listed.args, copy);
  if (!parsed.success) return describeIssue(parsed.error);
  const change = firstChange(action.args, parsed.data);
  return change && `${change.join(".") || "args"}: the schema does not list this argument, or would change its value`;
}

export function isReadOnly({ actions }: AnyGate, name: string): boolean {
  return actions?.get(name)?.readOnly === true;
}
