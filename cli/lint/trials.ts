import { createContext, Script } from "node:vm";
import { abandon } from "../../core/gate/expect.ts";
import type { Action, Metadata } from "../../core/gate/values.ts";
import { watchField } from "../../core/reads/watch.ts";
import { Inputs, type Kind } from "./inputs.ts";
import type { Schema } from "./schemas.ts";

const TRIES = 64;
const FEW_TRIES = 8;
/** Once an undeclared field is read, since each kind of value must come up. */
const MANY_TRIES = 256;
const PATIENCE_MS = 1000;

export interface Subject {
  callback: (action: Action, context: unknown, metadata: Metadata) => unknown;
  /** Whether this result lets the action go on. An error never does. */
  lets: (result: unknown) => boolean;
}

export interface TriedAction {
  name: string;
  args: Schema;
  /** Its name is only a guess at one that the callback tests for. Such actions come last. */
  isGuess?: boolean;
}

/** What a callback did with a field that no schema holds to a type. */
export interface Handling {
  /** The kinds of value with which it let the action go on. */
  passed: Set<Kind>;
  /** It converted the value or objected to one, so it did more than unpack the field. */
  isUsed: boolean;
}

/** What the calls with one action have shown, by path. */
export interface Trial {
  readsName: boolean;
  declared: Set<string>;
  lacking: Set<string>;
  untyped: Map<string, Handling>;
}

const RUN = new Script("run()");
const sandbox = createContext({});

/** A callback need not end on a made-up value, and only this can interrupt a loop. */
function endsInTime(run: () => void): boolean {
  sandbox.run = run;
  try {
    RUN.runInContext(sandbox, { timeout: PATIENCE_MS });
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
  trial: Trial,
): void {
  const reads = inputs.next();
  const args = inputs.root(action.args, "args") as Action["args"];
  const given = { name: action.name, args };
  watchField(given, "name", () => {
    trial.readsName = true;
  });
  let passed = false;
  try {
    const result = callback(given, inputs.root(context, "context"), inputs.metadata());
    abandon(result);
    passed = lets(result);
  } catch {
    // A check whose callback throws gets ASK.
  }
  for (const path of reads.declared) trial.declared.add(path);
  for (const path of reads.lacking) trial.lacking.add(path);
  const note = (path: string, kinds: Kind[]) => {
    const handling = trial.untyped.get(path) ?? { passed: new Set(), isUsed: false };
    if (passed) for (const kind of kinds) handling.passed.add(kind);
    handling.isUsed ||= !passed || reads.converted.has(path);
    trial.untyped.set(path, handling);
  };
  for (const [path, kind] of reads.undeclared) note(path, [kind]);
  // What takes an object for a number has checked nothing, even if a schema names the field as unknown.
  for (const [path, to] of reads.converted) if (to === "number") note(path, ["number", "object"]);
}

/** Calls a callback with made-up values of each action. */
export function tryOut(subject: Subject, actions: TriedAction[], context: Schema): Trial[] {
  const trials: Trial[] = [];
  let stalls = false;
  for (const action of actions) {
    if (action.isGuess && (stalls || !trials.some(({ readsName }) => readsName))) break;
    const inputs = new Inputs(String(subject.callback));
    const trial: Trial = { readsName: false, declared: new Set(), lacking: new Set(), untyped: new Map() };
    const due = () => (trial.untyped.size > 0 ? MANY_TRIES : action.isGuess ? FEW_TRIES : TRIES);
    const ended = endsInTime(() => {
      for (let tries = 0; tries < due(); tries++) tryOnce(subject, action, context, inputs, trial);
    });
    stalls ||= !ended;
    trials.push(trial);
  }
  return trials;
}
