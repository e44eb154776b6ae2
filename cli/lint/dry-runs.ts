import { createContext, Script } from "node:vm";
import { abandon } from "../../core/gate/expect.ts";
import type { Action, Metadata } from "../../core/gate/values.ts";
import { trackField } from "../../core/reads/track.ts";
import { Inputs, type Kind } from "./inputs.ts";
import type { Schema } from "./schemas.ts";

const TRIES = 64;
const FEW_TRIES = 8;
/** Used once an undeclared field has been read, so that every kind of value is tried. */
const MANY_TRIES = 256;
const TIMEOUT_MS = 1000;

export interface Subject {
  callback: (action: Action, context: unknown, metadata: Metadata) => unknown;
  /** Whether this result allows the action. A thrown error never does. */
  lets: (result: unknown) => boolean;
}

export interface TriedAction {
  name: string;
  args: Schema;
  /** Set if the name is a guess at one that the callback tests for. Such actions come last in the list. */
  isGuess?: boolean;
}

/** What a callback did with a field whose type no schema checks. */
export interface Handling {
  /** The kinds of value for which the callback allowed the action. */
  passed: Set<Kind>;
  /** The callback converted the value or refused an action, so it did more than destructure the field. */
  isUsed: boolean;
}

/** The fields that a callback read over all its calls with one action, by path. */
export interface DryRun {
  readsName: boolean;
  declared: Set<string>;
  lacking: Set<string>;
  untyped: Map<string, Handling>;
}

const RUN = new Script("run()");
const sandbox = createContext({});

/** A callback may loop for ever on a generated value, and only a `vm` timeout can interrupt it. */
function endsInTime(run: () => void): boolean {
  sandbox.run = run;
  try {
    RUN.runInContext(sandbox, { timeout: TIMEOUT_MS });
    return true;
  } catch {
    return false;
  }
}

function tryOnce(
  { callback, lets }: Subject,
  action: TriedAction,
  context: Schema,
  inputs: Inputs,
  dryRun: DryRun,
): void {
  const reads = inputs.next();
  const args = inputs.root(action.args, "args") as Action["args"];
  const given = { name: action.name, args };
  trackField(given, "name", () => {
    dryRun.readsName = true;
  });
  let passed = false;
  try {
    const result = callback(given, inputs.root(context, "context"), inputs.metadata());
    abandon(result);
    passed = lets(result);
  } catch {
    // A check whose callback throws gets ASK.
  }
  for (const path of reads.declared) dryRun.declared.add(path);
  for (const path of reads.lacking) dryRun.lacking.add(path);
  const note = (path: string, kinds: Kind[]) => {
    const handling = dryRun.untyped.get(path) ?? { passed: new Set(), isUsed: false };
    if (passed) for (const kind of kinds) handling.passed.add(kind);
    handling.isUsed ||= !passed || reads.converted.has(path);
    dryRun.untyped.set(path, handling);
  };
  for (const [path, kind] of reads.undeclared) note(path, [kind]);
  // A callback that converts an object to a number has not checked the type, even if the field is a `z.unknown()`.
  for (const [path, to] of reads.converted) if (to === "number") note(path, ["number", "object"]);
}

/** Calls a callback with generated values for each action. */
export function dryRunCallback(subject: Subject, actions: TriedAction[], context: Schema): DryRun[] {
  const dryRuns: DryRun[] = [];
  let stalls = false;
  for (const action of actions) {
    if (action.isGuess && (stalls || !dryRuns.some(({ readsName }) => readsName))) break;
    const inputs = new Inputs(String(subject.callback));
    const dryRun: DryRun = { readsName: false, declared: new Set(), lacking: new Set(), untyped: new Map() };
    const due = () => (dryRun.untyped.size > 0 ? MANY_TRIES : action.isGuess ? FEW_TRIES : TRIES);
    const ended = endsInTime(() => {
      for (let tries = 0; tries < due(); tries++) tryOnce(subject, action, context, inputs, dryRun);
    });
    stalls ||= !ended;
    dryRuns.push(dryRun);
  }
  return dryRuns;
}
