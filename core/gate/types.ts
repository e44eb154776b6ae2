import type { z } from "zod";
import type { CheckRequest } from "../decide/request.ts";
import type { DriftSettings } from "../drift/settings.ts";
import type { Program } from "../kernel/program.ts";
import type { World } from "../world/types.ts";
import type { Constraint } from "./constraints.ts";
import type { Learned, Remote, Supplied } from "./parts.ts";
import type { Risk } from "./risk.ts";
import type { Action, Environment, Hypothesis } from "./values.ts";

export type { Risk };

export interface Rule<A = Action, Context = unknown> {
  name: string;
  verdict: "REJECT" | "ASK";
  message: string;
  fires: (action: A, context: Context) => boolean;
}

export interface LocalHypotheses {
  kind: "local";
  version: string;
  propose: (context: unknown) => unknown;
}

export interface LocalModel {
  kind: "local";
  version: string;
  predict?: (action: Action, hypothesis: Hypothesis, context: unknown) => unknown;
  predictBatch?: (actions: Action[], hypotheses: Hypothesis[], context: unknown) => unknown;
}

export interface LocalValidator {
  kind: "local";
  version: string;
  score: (action: Action, context: unknown) => unknown;
}

export interface ActionEntry {
  args: z.ZodType;
  readOnly: boolean;
  contract?: (action: Action, context: unknown) => boolean;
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
  risk: Risk;
  weight?: (context: unknown) => number;
  stake?: (action: Action, context: unknown) => number;
  world?: World;
  drift: DriftSettings;
  onDrift: "tighten" | "ask";
  /** Absent: calibration chooses. */
  onNewAction?: "ask" | "certify";
  timeoutMs: number;
  audit: { redact: string[]; retentionDays: number };
  approvals: { pendingMs: number; tokenMs: number };
}

export interface MarginGate<Types extends GateTypes = GateTypes> extends CommonGate<Types> {
  kind: "margin";
  /** Absent: the one hypothesis `nominal`. */
  hypotheses?: LocalHypotheses | Supplied | Remote;
  model: LocalModel | Supplied | Remote;
  spec: readonly Constraint[];
  program: Program;
  aggregate?: (margins: number[], hypotheses: Hypothesis[]) => number;
  features?: (action: Action, context: unknown) => unknown;
  probes: readonly Action[];
  probing: { noop?: Action; minSeparation: number; minResolved: number };
}

export interface ScoreGate<Types extends GateTypes = GateTypes> extends CommonGate<Types> {
  kind: "score";
  validator: LocalValidator | Supplied | Remote | Learned;
  askAbove?: number;
}

/** A checked definition with its defaults filled in. Plain data, so it works across copies of this package. */
export type Gate = MarginGate | ScoreGate;
