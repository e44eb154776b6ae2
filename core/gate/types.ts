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

export interface Rule<A = Action, Context = unknown> {
  name: string;
  verdict: "REJECT" | "ASK";
  message: string;
  fires: (action: A, context: Context, metadata: Metadata) => boolean;
  /** Metadata that callers may leave out. Calibration otherwise takes its absence for a gap in the episode. */
  optionalMetadata?: readonly string[];
}

/** The most that passes may add up to in a rolling window. */
export interface BudgetDefinition<A = Action, Context = unknown> {
  name: string;
  limit: number;
  /** What its amounts are in, such as "USD". It is shown beside them. */
  unit?: string;
  windowMs: number;
  /** Default: 1. At 0 the budget is not touched. */
  amount?: (action: A, context: Context, metadata: Metadata) => number;
  /** Whose passes add up. Default: "gate". */
  per?: "gate" | "key" | "doer" | "group" | ((action: A, context: Context, metadata: Metadata) => string);
  /** Default: "ASK". */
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

/** What a gate's callers send, for typed clients. */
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
  /** For approvers: what an action would do, the gravest first. Only the coding gate has it, and it never throws. */
  effects?: (action: Action, metadata: Metadata) => ShownEffect[];
  world?: World;
  /** Only a margin gate has any. */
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
  /** Set by calibration, when other episodes fit the score. */
  hasTraining?: true;
  weight?: (context: unknown) => number;
  stake?: (action: Action, context: unknown) => number;
  drift: DriftSettings;
  onDrift: "tighten" | "ask";
  /** Absent: "ask", unless the episodes name no action at all. */
  onNewAction?: "ask" | "certify";
}

export interface MarginGate<Types extends GateTypes = GateTypes> extends CalibratedGate<Types> {
  kind: "margin";
  /** Absent: the one hypothesis `nominal`. */
  hypotheses?: Local<{ propose: (context: unknown) => unknown }> | Supplied | Remote;
  model: LocalModel | Supplied | Remote;
  spec: readonly Constraint[];
  program: Program;
  aggregate?: (margins: number[], hypotheses: Hypothesis[]) => number;
  features?: (action: Action, context: unknown, metadata: Metadata) => unknown;
  probing: { noop?: Action; minSeparation: number; minResolved: number };
}

/** Lets code read these of any gate. */
type NoModel = Partial<Record<"hypotheses" | "model" | "aggregate" | "probing", undefined>>;

export interface ScoreGate<Types extends GateTypes = GateTypes> extends CalibratedGate<Types>, NoModel {
  kind: "score";
  validator: Local<{ score: (action: Action, context: unknown) => unknown }> | Supplied | Remote | Learned;
  askAbove?: number;
}

export interface RuleGate<Types extends GateTypes = GateTypes> extends CommonGate<Types>, NoModel {
  kind: "rule";
}

/** A gate that is calibrated. */
export type Gate = MarginGate | ScoreGate;

/** A checked definition with its defaults filled in. Plain data, so it works across copies of this package. */
export type AnyGate = Gate | RuleGate;
