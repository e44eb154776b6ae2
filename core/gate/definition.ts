import type { z } from "zod";
import type { CheckRequest } from "../decide/request.ts";
import type { DriftSettings } from "../drift/settings.ts";
import type { WorldEngine, WorldLimits } from "../world/types.ts";
import type { Constraint } from "./constraints.ts";
import type { Learned, Remote, Supplied } from "./parts.ts";
import type { RiskDefinition } from "./risk.ts";
import type { BudgetDefinition, Rule } from "./types.ts";
import type { Action, Awaitable, Environment, Features, Hypothesis, Metadata } from "./values.ts";

/** Each action's `args` schema, by action name. It is `unknown` for an action that takes no arguments. */
export type ArgumentSchemas = Record<string, unknown>;

type ActionNamed<Name, Schema> = {
  name: Name;
  args: Schema extends z.ZodType ? z.output<Schema> : Record<never, never>;
};

/**
 * TypeScript has no type for "any other name", and testing the name cannot rule out the second member of this union. So
 * that member has `args: never`. A listed name then narrows to exactly its own arguments, and code can still test for
 * an unlisted name.
 */
type OtherActions<Schema> =
  { name: "*"; args: Schema extends z.ZodType ? z.output<Schema> : Action["args"] } | { name: string; args: never };

export type ActionOf<Schemas extends ArgumentSchemas> = string extends keyof Schemas
  ? Action
  : {
      [Name in keyof Schemas]: Name extends "*" ? OtherActions<Schemas[Name]> : ActionNamed<Name, Schemas[Name]>;
    }[keyof Schemas];

/** A gate's types as its callers see them: the input types of its schemas, before defaults are applied. */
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

/** The fields that a prediction must have for the spec's constraints to read. */
export type PredictionOf<Spec extends readonly Constraint[]> = {
  [Position in keyof Spec]: (reads: NonNullable<Spec[Position]["reads"]>) => void;
}[number] extends (reads: infer Reads) => void
  ? Reads & { observation?: readonly number[] | Float64Array }
  : never;

type Grid<Cell> = readonly (readonly Cell[])[];

/**
 * The options that every kind of gate has. Callbacks get their own copies of the action and the context, so changing
 * them does not affect the call. Each rule gets a separate copy, so a large context makes many rules slow.
 */
export interface RuleGateDefinition<Context, Schemas extends ArgumentSchemas, State, Move, SentContext> {
  /** A zod schema for the facts that the gate judges by. A context that does not match gets ASK. */
  context?: z.ZodType<Context, SentContext>;
  /**
   * The agent's tools, by name. A call of an unlisted tool gets ASK, unless there is a catch-all entry `"*": {}`, which
   * accepts any other tool with any arguments. Without `actions`, every call is valid.
   */
  actions?: {
    [Name in keyof Schemas]: {
      /**
       * A zod schema. Without it, the tool takes no arguments. The tool runs with the arguments as sent, so a call is
       * invalid if this schema would strip, coerce, trim or default anything.
       */
      args?: Schemas[Name];
      /** A read-only action needs no score, and budgets, attempts, halts and hazards skip it. Rules still apply. */
      readOnly?: boolean;
      /**
       * Returns true if this call is provably safe, so that it passes without a score. It must be synchronous and
       * deterministic. `defineRuleGate` does not accept contracts.
       */
      contract?: (
        action: NoInfer<ActionNamed<Name, Schemas[Name]>>,
        context: NoInfer<Context>,
        metadata: Metadata,
      ) => boolean;
    };
  };
  /**
   * Fetches the context, so that the caller need not be trusted to send it. Any context in the request is then ignored.
   * It may be async, and its result must match `context`.
   */
  snapshot?(request: CheckRequest, env: Environment): unknown;
  /**
   * Conditions that reject a call or send it to a person. They may read the action's name, the metadata and
   * `JSON.stringify(args)` freely. Any other field that they read needs a schema.
   */
  rules?: readonly NoInfer<Rule<ActionOf<Schemas>, Context>>[];
  /**
   * The metadata fields that callers may leave out. If the gate reads any other field and an episode lacks it,
   * calibration treats the episode as incomplete.
   */
  optionalMetadata?: readonly string[];
  /** Limits on the total that may pass in a rolling window. */
  budgets?: readonly NoInfer<BudgetDefinition<ActionOf<Schemas>, Context>>[];
  /**
   * After this many refusals of a tool in one task, every later call of that tool needs a person's approval. By default
   * there is no such count, but an identical retry of a call that was refused for its score needs approval.
   */
  attempts?: number;
  /** A simulation of a system that several agents share. With it, every check must name a session and an actor. */
  world?: WorldEngine<State, Move, NoInfer<ActionOf<Schemas>>> & Partial<WorldLimits>;
  /**
   * The total time that one check may wait for async code and remote parts. A check that takes longer gets ASK. It
   * cannot interrupt synchronous code. Default: 2,000.
   */
  timeoutMs?: number;
  /** What the ledger stores, and when. */
  audit?: {
    /** Values to store as "[redacted]": a path such as `args.card`, or a bare name, which matches at any depth. */
    redact?: readonly string[];
    /** Whether to mask recognisable secrets before anything is stored or sent on. Default: true. */
    maskSecrets?: boolean;
    /** How long the ledger keeps an entry. Default: 90. */
    retentionDays?: number;
    /** How many calls the worker samples for review each week. Default: 50 if the gate is calibrated, otherwise 0. */
    review?: number;
    /**
     * Whether the worker writes a decision to the ledger before or after it replies. With "after", an isolate that dies
     * can lose about a second of entries. Default: "before".
     */
    write?: "before" | "after";
    /** With `write: "after"`: how long a halt, a drift alarm or a change of mode may take to apply. Default: 5,000. */
    staleMs?: number;
  };
  approvals?: {
    /** How long a person has to answer. Default: 24 hours. */
    pendingMs?: number;
    /** How long the agent has to use an approval once it is given. Default: 15 minutes. */
    tokenMs?: number;
  };
}

interface CalibratedDefinition<Context, Schemas extends ArgumentSchemas, State, Move, SentContext>
  extends RuleGateDefinition<Context, Schemas, State, Move, SentContext> {
  /** How much harm you accept. Set at least one of `alpha`, `ofCertified`, `ofUnsafe` and `cost`. */
  risk: RiskDefinition;
  /** The amount that is lost if this action turns out to be unsafe. `risk.cost` limits the average of such losses. */
  stake?: (action: NoInfer<ActionOf<Schemas>>, context: NoInfer<Context>) => number;
  /** How much likelier this context is in production than it was in calibration. */
  weight?: (context: NoInfer<Context>) => number;
  /** How sensitive the drift alarm on scores is. */
  drift?: Partial<DriftSettings>;
  /**
   * What the gate does after a drift alarm. With "ask" (the default), it asks a person instead of certifying. With
   * "tighten", it keeps certifying, and raises its threshold when harm is reported.
   */
  onDrift?: "tighten" | "ask";
  /**
   * What to do with a tool that appeared in no safe calibration episode. Default: "ask", unless the episodes contain no
   * tool names at all.
   */
  onNewAction?: "ask" | "certify";
}

interface ModelDefinition<A, H, Context, Prediction> {
  /** Change it when the model's behaviour changes, so that an old calibration is not used. */
  version: string;
  /**
   * Predicts the action's outcome if the hypothesis is true. Each key that the spec reads must be a number or a
   * trajectory (one number per step; a `Float64Array` is fastest). Do not reuse a buffer between calls.
   */
  predict?: (action: A, hypothesis: H, context: Context) => Awaitable<Prediction>;
  /**
   * Used instead of `predict`. Returns one row for each action, with one prediction for each hypothesis. A prediction
   * must not depend on which other hypotheses are in the list.
   */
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
  /** Proposes possible explanations of the context. Default: a single hypothesis called `nominal`. */
  hypotheses?: { version: string; propose: (context: NoInfer<Context>) => Awaitable<readonly H[]> } | Supplied | Remote;
  /** Predicts each action's outcome under each plausible hypothesis. */
  model:
    | ModelDefinition<
        NoInfer<ActionOf<Schemas> | UnlistedAction<Exclude<Extra, keyof Schemas>>>,
        H,
        NoInfer<Context>,
        NoInfer<PredictionOf<Spec>>
      >
    | Supplied
    | Remote;
  /** The constraints that a safe outcome must meet. At least one is required. */
  spec: Spec;
  /**
   * Combines an action's margins, one for each hypothesis, into its score. Default: the lowest margin. An action that
   * is unsafe under every plausible hypothesis is never certified, whatever this returns.
   */
  aggregate?: (margins: number[], hypotheses: NoInfer<H>[]) => number;
  /** With `risk.score: "learned"`: extra features for the learned score. */
  features?: (action: NoInfer<ActionOf<Schemas>>, context: NoInfer<Context>, metadata: Metadata) => Awaitable<Features>;
  /**
   * Read-only actions that the gate may tell the agent to run first. The model's prediction for a probe must include
   * `observation`: the readings that the probe would give, each divided by its measurement noise.
   */
  probes?: readonly Call<Extra>[];
  probing?: {
    /** The action that represents doing nothing. An unsafe probe may be used if it is no worse than this action. */
    noop?: Call<Extra> | Extra;
    /** A probe tells two hypotheses apart if one of its readings differs by at least this much. Default: 1. */
    minSeparation?: number;
    /** The share of the disagreeing pairs of hypotheses that a probe must tell apart. Default: 0.3. */
    minResolved?: number;
  };
}

/** The model is also asked about probes and no-ops that are not listed in `actions`. */
type UnlistedAction<Name> = Name extends string ? { name: Name; args: Record<string, unknown> } : never;

export interface ScoreGateDefinition<Context, Schemas extends ArgumentSchemas, State, Move, SentContext>
  extends CalibratedDefinition<Context, Schemas, State, Move, SentContext> {
  /** Gives each action its score: a function of your own, `learned()`, `supplied()` or `remote()`. */
  validator:
    | {
        version: string;
        /** From 0 to 1; higher is safer. */
        score: (action: NoInfer<ActionOf<Schemas>>, context: NoInfer<Context>) => Awaitable<number>;
      }
    | Learned<NoInfer<ActionOf<Schemas>>, NoInfer<Context>>
    | Supplied
    | Remote;
  /** A score that misses the threshold gets ASK if it is above this value, and REJECT otherwise. */
  askAbove?: number;
}
