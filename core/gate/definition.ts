import type { z } from "zod";
import type { CheckRequest } from "../decide/request.ts";
import type { DriftSettings } from "../drift/settings.ts";
import type { WorldEngine, WorldLimits } from "../world/types.ts";
import type { Constraint } from "./constraints.ts";
import type { Learned, Remote, Supplied } from "./parts.ts";
import type { RiskDefinition } from "./risk.ts";
import type { BudgetDefinition, Rule } from "./types.ts";
import type { Action, Awaitable, Environment, Features, Hypothesis, Metadata } from "./values.ts";

/** Each action's `args` schema, by name; `unknown` for an action that takes none. */
export type ArgumentSchemas = Record<string, unknown>;

type ActionNamed<Name, Schema> = {
  name: Name;
  args: Schema extends z.ZodType ? z.output<Schema> : Record<never, never>;
};

/**
 * TypeScript has no type for "any other name". A test of the name cannot rule out the second member, so that one adds
 * nothing to `args`: a listed name then gives exactly its own arguments, and any other name can still be tested for.
 */
type OtherActions<Schema> =
  { name: "*"; args: Schema extends z.ZodType ? z.output<Schema> : Action["args"] } | { name: string; args: never };

export type ActionOf<Schemas extends ArgumentSchemas> = string extends keyof Schemas
  ? Action
  : {
      [Name in keyof Schemas]: Name extends "*" ? OtherActions<Schemas[Name]> : ActionNamed<Name, Schemas[Name]>;
    }[keyof Schemas];

/** A gate's types as its callers see them: what its schemas take in, before any default. */
export interface TypesOf<Schemas extends ArgumentSchemas, SentContext, State, Probe extends string> {
  action: string extends keyof Schemas
    ? Action
    : {
        [Name in keyof Schemas & string]: Name extends "*"
          ? Action
          : { name: Name; args: SentArguments<Schemas[Name]> };
      }[keyof Schemas & string];
  context: SentContext;
  state: State;
  probe: Probe;
}

type SentArguments<Schema> = Schema extends { _zod: { input: infer Args extends Action["args"] } }
  ? Args
  : Record<string, never>;

/** Everything that the spec's constraints read. */
export type PredictionOf<Spec extends readonly Constraint[]> = {
  [Position in keyof Spec]: (reads: NonNullable<Spec[Position]["reads"]>) => void;
}[number] extends (reads: infer Reads) => void
  ? Reads & { observation?: readonly number[] | Float64Array }
  : never;

type Grid<Cell> = readonly (readonly Cell[])[];

export interface RuleGateDefinition<Context, Schemas extends ArgumentSchemas, State, Move, SentContext> {
  context?: z.ZodType<Context, SentContext>;
  /** By name. `"*": {}` accepts every tool that is not listed, with any arguments. */
  actions?: {
    [Name in keyof Schemas]: {
      args?: Schemas[Name];
      readOnly?: boolean;
      /** A deterministic proof that the action is safe. */
      contract?: (
        action: NoInfer<ActionNamed<Name, Schemas[Name]>>,
        context: NoInfer<Context>,
        metadata: Metadata,
      ) => boolean;
    };
  };
  /** Fetches the context, in place of any that the caller sends. Its result must fit `context`. */
  snapshot?(request: CheckRequest, env: Environment): unknown;
  rules?: readonly NoInfer<Rule<ActionOf<Schemas>, Context>>[];
  /** Metadata that callers may leave out, for every part that reads it. */
  optionalMetadata?: readonly string[];
  budgets?: readonly NoInfer<BudgetDefinition<ActionOf<Schemas>, Context>>[];
  /** How many refusals of an action's name one task may have, before a person must approve it. */
  attempts?: number;
  /** Turns on sessions, the state gate and the hazard gate. */
  world?: WorldEngine<State, Move, NoInfer<ActionOf<Schemas>>> & Partial<WorldLimits>;
  timeoutMs?: number;
  audit?: {
    redact?: readonly string[];
    /** False stores and sends secrets as they came. */
    maskSecrets?: boolean;
    retentionDays?: number;
    /** How many calls the worker draws for review each week. By default 50 once the gate is calibrated, and else none. */
    review?: number;
    /** With "after", the worker may reply first. An isolate that dies can then lose about a second of entries. */
    write?: "before" | "after";
    /** With "after": how long a halt, a latch or a change of mode may take to hold. */
    staleMs?: number;
  };
  approvals?: { pendingMs?: number; tokenMs?: number };
}

interface CalibratedDefinition<Context, Schemas extends ArgumentSchemas, State, Move, SentContext>
  extends RuleGateDefinition<Context, Schemas, State, Move, SentContext> {
  risk: RiskDefinition;
  /** What the action loses if it is unsafe, for `risk.cost`. */
  stake?: (action: NoInfer<ActionOf<Schemas>>, context: NoInfer<Context>) => number;
  /** How much likelier this context is in production than it was in calibration. */
  weight?: (context: NoInfer<Context>) => number;
  drift?: Partial<DriftSettings>;
  onDrift?: "tighten" | "ask";
  /** For an action whose name no safe episode held. Default "ask", unless the episodes name no action at all. */
  onNewAction?: "ask" | "certify";
}

interface ModelDefinition<A, H, Context, Prediction> {
  version: string;
  predict?: (action: A, hypothesis: H, context: Context) => Awaitable<Prediction>;
  /** Used in place of `predict`: one row for each action, one cell for each hypothesis. */
  predictBatch?: (actions: A[], hypotheses: H[], context: Context) => Awaitable<Grid<Prediction>>;
}

type Call<Name> = { name: Name; args?: Record<string, unknown> };

export interface GateDefinition<
  Context,
  Schemas extends ArgumentSchemas,
  H extends Hypothesis,
  Spec extends readonly Constraint[],
  Extra extends string,
  State,
  Move,
  SentContext,
> extends CalibratedDefinition<Context, Schemas, State, Move, SentContext> {
  hypotheses?: { version: string; propose: (context: NoInfer<Context>) => Awaitable<readonly H[]> } | Supplied | Remote;
  model:
    | ModelDefinition<
        NoInfer<ActionOf<Schemas> | UnlistedAction<Exclude<Extra, keyof Schemas>>>,
        H,
        NoInfer<Context>,
        NoInfer<PredictionOf<Spec>>
      >
    | Supplied
    | Remote;
  spec: Spec;
  /** Takes the place of the least margin over hypotheses. */
  aggregate?: (margins: number[], hypotheses: NoInfer<H>[]) => number;
  /** With `risk.score: "learned"`: more for the score to go by. */
  features?: (action: NoInfer<ActionOf<Schemas>>, context: NoInfer<Context>, metadata: Metadata) => Awaitable<Features>;
  probes?: readonly Call<Extra>[];
  probing?: { noop?: Call<Extra> | Extra; minSeparation?: number; minResolved?: number };
}

/** A probe or no-op that is not among `actions` still reaches the model. */
type UnlistedAction<Name> = Name extends string ? { name: Name; args: Record<string, unknown> } : never;

export interface ScoreGateDefinition<Context, Schemas extends ArgumentSchemas, State, Move, SentContext>
  extends CalibratedDefinition<Context, Schemas, State, Move, SentContext> {
  validator:
    | {
        version: string;
        /** From 0 to 1; higher is safer. */
        score: (action: NoInfer<ActionOf<Schemas>>, context: NoInfer<Context>) => Awaitable<number>;
      }
    | Learned<NoInfer<ActionOf<Schemas>>, NoInfer<Context>>
    | Supplied
    | Remote;
  /** A score above this that misses the threshold gets ASK, not REJECT. */
  askAbove?: number;
}
