import { type BudgetCost, budgetCostsOf } from "../controls/costs.ts";
import { describeIssue } from "../errors.ts";
import { expectNumber } from "../gate/expect.ts";
import type { AnyGate, Gate } from "../gate/types.ts";
import type { Action, Environment } from "../gate/values.ts";
import { parseInput } from "../parse-input.ts";
import { isLeadReadOnly, movesOf, openSession, screenWorld } from "../world/screen-world.ts";
import type { SessionView } from "../world/types.ts";
import { copyOf, Original } from "./copies.ts";
import { Deadline } from "./deadline.ts";
import { InvalidContext } from "./failure.ts";
import { NOMINAL } from "./hypotheses.ts";
import { callRemote, type RemoteCall } from "./remote.ts";
import type { CheckRequest } from "./request.ts";
import { type Candidate, copyOfAction, screen } from "./screen.ts";

export interface RunOptions {
  /** Passed to `snapshot`, and to the `url` and `headers` functions of remote parts. */
  env?: Environment;
  /** Sent to remote parts, such as a `traceparent`. */
  headers?: Record<string, string>;
  /** For a gate with a `world`. */
  session?: SessionView;
}

const NOTHING = new Original<unknown>(undefined);

/**
 * Calls a gate's parts for one request, whether they are local, supplied or remote. Results are not validated. A result
 * is a promise only if its part is asynchronous; pass such results to `deadline.wait`.
 */
export class Run<Kind extends AnyGate = Gate> {
  readonly gate: Kind;
  readonly request: CheckRequest;
  readonly deadline: Deadline;
  /** As the gate's schema parsed it. */
  parsedContext = NOTHING;
  /** The part that is running, so that a failure can name it. */
  part = "context";
  /** By candidate, for a gate with a `world`; undefined where one makes no move. */
  moves: unknown[] = [];
  private readonly env: Environment;
  private readonly headers?: Record<string, string>;
  private scoringContext: unknown;

  constructor(gate: Kind, request: CheckRequest, { env = {}, headers }: RunOptions) {
    this.gate = gate;
    this.request = request;
    this.env = env;
    this.headers = headers;
    this.deadline = new Deadline(gate.timeoutMs);
  }

  get call(): RemoteCall {
    return { env: this.env, headers: this.headers, signal: this.deadline.signal };
  }

  /** Whether the gate has parts that score. */
  isScored(): this is Run {
    return this.gate.kind !== "rule";
  }

  /** The scoring parts share one copy, so a model sees any changes that `propose` made to it. */
  get context(): unknown {
    this.scoringContext ??= this.parsedContext.copy();
    return this.scoringContext;
  }

  snapshot(): unknown {
    this.part = "snapshot";
    const { transcript: _, ...request } = this.request;
    return this.gate.snapshot?.(copyOf(request), this.env);
  }

  acceptContext(given: unknown): void {
    this.part = "context";
    const parsed = this.gate.context && parseInput(this.gate.context, copyOf(given));
    if (parsed && !parsed.success) throw new InvalidContext(describeIssue(parsed.error));
    const isNothing = given === undefined || given === null;
    if (!parsed && this.gate.snapshot && isNothing)
      throw new InvalidContext("the snapshot returned null or undefined instead of a context");
    this.parsedContext = new Original(parsed ? parsed.data : given);
  }

  applyRules(actions: Action[]): Candidate[] {
    this.part = "rules";
    return actions.map((action) => screen(this.gate, action, this.parsedContext, this.request.metadata));
  }

  /** By candidate. */
  budgetCosts(candidates: Candidate[]): BudgetCost[][] {
    this.part = "budgets";
    return candidates.map((candidate) =>
      budgetCostsOf(this.gate, candidate, this.parsedContext, this.request.metadata),
    );
  }

  applyWorld(candidates: Candidate[], view: SessionView | undefined): void {
    const { gate } = this;
    if (!gate.world) return;
    this.part = "world";
    const session = openSession(gate.world, copyOf(view), this.request.actor);
    const readOnly = isLeadReadOnly(gate, candidates);
    // Under `observe` the first candidate runs even if a rule removed it, so its move is needed all the same.
    this.moves = movesOf(gate, gate.world, session, readOnly ? candidates.slice(0, 1) : candidates);
    if (!readOnly) screenWorld(gate, gate.world, session, candidates, this.moves);
  }

  weight(this: Run): number {
    if (!this.gate.weight) return 1;
    this.part = "weight";
    const weight = expectNumber(this.gate.weight(this.context), "the gate's", "weight");
    if (weight > 0 && weight < Infinity) return weight;
    throw new RangeError(`a weight must be finite and above 0, not ${weight}`);
  }

  /** The stakes of the candidates at `positions`. As with rules, each call gets its own copies of the inputs. */
  stakes(this: Run, candidates: Candidate[], positions: number[]): number[] | null {
    const { stake } = this.gate;
    if (!stake) return null;
    this.part = "stake";
    return positions.map((position) => {
      const candidate = candidates[position] as Candidate;
      const given = stake(copyOfAction(candidate), this.parsedContext.copy());
      if (expectNumber(given, "the stake of", candidate.name) >= 0) return given;
      throw new RangeError(`the stake of "${candidate.name}" is ${given}, but must be at least 0`);
    });
  }

  propose(): unknown {
    this.part = "hypotheses";
    const source = this.gate.hypotheses;
    if (!source) return NOMINAL;
    if (source.kind === "supplied") return copyOf(this.request.hypotheses);
    if (source.kind === "local") return source.propose(this.context);
    return callRemote(source, "hypotheses", { context: this.context }, this.call);
  }
}
