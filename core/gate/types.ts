import type { z } from "zod";
import type { ShownEffect } from "../api/replies.ts";
import type { CheckRequest } from "../decide/request.ts";
import type { DriftSettings } from "../drift/settings.ts";
import type { Program } from "../kernel/program.ts";
import type { World } from "../world/types.ts";
import type { Constraint } from "./constraints.ts";
import type { Learned, Remote, Supplied } from "./parts.ts";
import type { Risk } from "./risk.ts";
import type { Action, Environment, Hypothesis, Metadata } from "./values.ts";

export type { Risk };

/** A condition that stops a call, whatever its score. */
export interface Rule<A = Action, Context = unknown> {
  name: string;
  /** A person can approve a call after "ASK", but not after "REJECT". */
  verdict: "REJECT" | "ASK";
  /** Why the call was stopped. The agent's model sees this text. */
  message: string;
  /**
   * Returns true to stop the call. It must return a boolean synchronously. It is called for every valid call, including
   * read-only ones, so test `action.name` before reading `action.args`.
   */
  fires: (action: A, context: Context, metadata: Metadata) => boolean;
  /**
   * The metadata fields that callers may leave out. If the rule reads any other field and an episode lacks it,
   * calibration treats the episode as incomplete.
   */
  optionalMetadata?: readonly string[];
}

/** A limit on the total amount that may pass in a rolling window. */
export interface BudgetDefinition<A = Action, Context = unknown> {
  name: string;
  /** The largest total allowed in any window. `margingate budget` can change it without a deploy. */
  limit: number;
  /** The unit of the amounts, such as "USD". It is only shown beside them; nothing is converted. */
  unit?: string;
  /**
   * The length of the rolling window. An amount may expire up to 1% of the window late, but never early. A longer
   * window applies from the next counted check, and does not bring back expired amounts. After you shorten the window,
   * earlier amounts may expire up to 5 minutes late.
   */
  windowMs: number;
  /**
   * How much of the budget a call uses, exact to 12 decimal places. Default: 1. It is called for every tool that is not
   * read-only, so return 0 for the tools that this budget does not cover. A negative or non-finite amount gives ASK.
   */
  amount?: (action: A, context: Context, metadata: Metadata) => number;
  /**
   * Keeps a separate total for each API key, doer, group, or string that your function returns. Callers choose their
   * own doer and group, so pair those with an overall budget. Default: "gate", which keeps one total.
   */
  per?: "gate" | "key" | "doer" | "group" | ((action: A, context: Context, metadata: Metadata) => string);
  /** The answer to a call that would exceed the limit. A person can approve "ASK" (the default), but not "REJECT". */
  verdict?: "ASK" | "REJECT";
}

export type Budget = BudgetDefinition & Required<Pick<BudgetDefinition, "per" | "verdict">>;

/** A part that the gate runs itself. */
type Local<Code> = { kind: "local"; version: string } & Code;

type LocalModel = Local<{
  predict?: (action: Action, hypothesis: Hypothesis, context: unknown) => unknown;
  predictBatch?: (actions: Action[], hypotheses: Hypothesis[], context: unknown) => unknown;
}>;

export type Proof = (action: Action, context: unknown, metadata: Metadata) => boolean;

export interface ActionEntry {
  args: z.ZodType;
  readOnly: boolean;
  /** For a tool such as a shell, of which only some calls are read-only. */
  readOnlyIf?: Proof;
  contract?: Proof;
}

/** The types of the values that a gate's callers send, for typed clients. */
export interface GateTypes {
  action: Action;
  context: unknown;
  state: unknown;
  probe: string;
}

interface CommonGate<Types extends GateTypes> {
  /** Never set: it only carries the types. */
  readonly types?: Types;
  context?: z.ZodType;
  actions?: ReadonlyMap<string, ActionEntry>;
  snapshot?: (request: CheckRequest, env: Environment) => unknown;
  rules: readonly Rule[];
  optionalMetadata?: readonly string[];
  budgets: readonly Budget[];
  attempts?: number;
  /** Lists an action's effects for approvers, the most serious first. Only the coding gate has it. It never throws. */
  effects?: (action: Action, metadata: Metadata) => ShownEffect[];
  world?: World;
  /** Empty unless this is a margin gate. */
  probes: readonly Action[];
  timeoutMs: number;
  audit: {
    redact: string[];
    maskSecrets: boolean;
    retentionDays: number;
    review?: number;
    write?: "before" | "after";
    staleMs?: number;
  };
  approvals: { pendingMs: number; tokenMs: number };
}

interface CalibratedGate<Types extends GateTypes> extends CommonGate<Types> {
  risk: Risk;
  /** Set by calibration when the learned score is fitted on separate training episodes. */
  hasTraining?: true;
  weight?: (context: unknown) => number;
  stake?: (action: Action, context: unknown) => number;
  drift: DriftSettings;
  onDrift: "tighten" | "ask";
  /** Default: "ask", unless the episodes contain no tool names at all. */
  onNewAction?: "ask" | "certify";
}

export interface MarginGate<Types extends GateTypes = GateTypes> extends CalibratedGate<Types> {
  kind: "margin";
  /** Default: a single hypothesis called `nominal`. */
  hypotheses?: Local<{ propose: (context: unknown) => unknown }> | Supplied | Remote;
  model: LocalModel | Supplied | Remote;
  spec: readonly Constraint[];
  program: Program;
  aggregate?: (margins: number[], hypotheses: Hypothesis[]) => number;
  features?: (action: Action, context: unknown, metadata: Metadata) => unknown;
  probing: { noop?: Action; minSeparation: number; minResolved: number };
}

/** Lets code read these fields on any kind of gate without narrowing its type first. */
type NoModel = Partial<Record<"hypotheses" | "model" | "aggregate" | "probing", undefined>>;

export interface ScoreGate<Types extends GateTypes = GateTypes> extends CalibratedGate<Types>, NoModel {
  kind: "score";
  validator: Local<{ score: (action: Action, context: unknown) => unknown }> | Supplied | Remote | Learned;
  askAbove?: number;
}

export interface RuleGate<Types extends GateTypes = GateTypes> extends CommonGate<Types>, NoModel {
  kind: "rule";
}

/** A gate that has a score, and so needs calibration. */
export type Gate = MarginGate | ScoreGate;

/**
 * A validated definition with its defaults filled in. It uses no classes, so it works across copies of this package.
 */
export type AnyGate = Gate | RuleGate;
