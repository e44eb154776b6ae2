import type { ApprovalStatus } from "../core/api/replies.ts";
import type { CheckRequest } from "../core/decide/request.ts";
import type { AnyGate } from "../core/gate/types.ts";
import type { Action, Awaitable, Metadata } from "../core/gate/values.ts";
import type { GateHandle } from "./client.ts";
import type { CheckReply } from "./replies.ts";
import type { ActionOf, ContextOf, Exactly, ProbeOf, StateOf } from "./typed-gate.ts";

/** What the callbacks are told about one tool call. */
export interface Call<G extends AnyGate = AnyGate, Runtime = unknown> {
  action: ActionOf<G>;
  callId: string;
  /** Once a probe has run: which, and what it returned. */
  probe?: Action & { result: unknown };
  /** Whatever the framework gives a tool besides its arguments. */
  runtime: Runtime;
  signal?: AbortSignal;
}

/** The rest of a check. `score` is the candidate's, for a supplied validator. */
export interface MoreFields
  extends Pick<
    CheckRequest,
    "doer" | "group" | "metadata" | "hypotheses" | "predictions" | "probePredictions" | "versions"
  > {
  score?: number;
}

export interface SessionOptions<State = unknown> {
  id: string;
  /** Defaults to the key's actor. */
  actor?: string;
  /** Reads the world as it is now: before every check, and when the tool ends, to report its move done. */
  read?: () => Awaitable<{ actors: string[]; state: State }>;
  /** With "stale", a state is trusted until the gate's `maxStateAgeMs`, whatever has happened since it was read. */
  refresh?: "stale" | "always";
}

export interface GateOptions<G extends AnyGate = AnyGate, Runtime = unknown, Context = ContextOf<G>> {
  gate: GateHandle<G>;
  doer?: string;
  /** The task, within which denials and refusals hold. An adapter's default is its conversation. */
  group?: string | ((call: Call<NoInfer<G>, Runtime>) => Awaitable<string | undefined>);
  /** For rules and approvers. An approval holds only while it stays the same. */
  metadata?: Metadata | ((call: Call<NoInfer<G>, Runtime>) => Awaitable<Metadata | undefined>);
  /**
   * The messages before the call, for approvers and reviewers. With true, the adapters for the AI SDK and LangChain send
   * their conversation.
   */
  transcript?: boolean | ((call: Call<NoInfer<G>, Runtime>) => Awaitable<readonly unknown[] | undefined>);
  /** Called before every check, so that one after a probe or a long wait sees the present. */
  context?: (call: Call<NoInfer<G>, Runtime>) => Awaitable<Context & NoInfer<Exactly<Context, ContextOf<G>>>>;
  fields?: (call: Call<NoInfer<G>, Runtime>) => Awaitable<MoreFields>;
  session?: NoInfer<SessionOptions<StateOf<G>> | ((call: Call<G, Runtime>) => Awaitable<SessionOptions<StateOf<G>>>)>;
  /** A probe that is not here is left to the model, whose feedback names it. */
  probes?: NoInfer<{ [Name in ProbeOf<G>]?: (args: Action["args"], call: Call<G, Runtime>) => unknown }>;
  /** Also runs a probe that an ASK names, to gather the episodes that calibrate probing. No bound covers what follows. */
  probeOnAsk?: boolean;
  /** The decisions that are put to a person. Default: ASK and REJECT_STATE. */
  askOn?: readonly ("ASK" | "REJECT_STATE" | "REJECT_ACTION")[];
  /** Narrows `askOn`: a decision for which this is false is refused instead. */
  askIf?: (decision: CheckReply) => boolean;
  /** How long a call waits for a person's answer. */
  waitMs?: number;
  /** How long each callback or probe may take. Default 30,000. */
  callbackTimeoutMs?: number;
  /** For a trial only: a call runs if its first check meets an outage, a time-out or a malformed reply. */
  runUncheckedWhenGateIsDown?: boolean;
  onDecision?: (decision: CheckReply, call: Call<NoInfer<G>, Runtime>) => unknown;
  /** A person's answer is needed. */
  onApproval?: (approval: ApprovalStatus, call: Call<NoInfer<G>, Runtime>) => unknown;
  /** Gets what the model is never shown. Default: `console.error`. */
  onError?: (error: unknown) => unknown;
}

/** The options without one gate's types. */
export function untyped<G extends AnyGate, Runtime, Context>(
  options: GateOptions<G, Runtime, Context>,
): GateOptions<AnyGate, Runtime> {
  return options as unknown as GateOptions<AnyGate, Runtime>;
}
