import type { ApprovalStatus } from "../core/api/replies.ts";
import type { CheckRequest } from "../core/decide/request.ts";
import type { AnyGate } from "../core/gate/types.ts";
import type { Action, Awaitable, Metadata } from "../core/gate/values.ts";
import type { GateHandle } from "./client.ts";
import type { CheckReply } from "./replies.ts";
import type { ActionOf, ContextOf, Exactly, ProbeOf, StateOf } from "./typed-gate.ts";

/** The tool call, as callbacks receive it. */
export interface Call<G extends AnyGate = AnyGate, Runtime = unknown> {
  action: ActionOf<G>;
  callId: string;
  /** Set once a probe has run: the probe's name, arguments and result. */
  probe?: Action & { result: unknown };
  /**
   * What the framework gives a tool besides its arguments: `{messages, context}` in the AI SDK, the `RunContext` in
   * OpenAI Agents, and the tool's config in LangChain.
   */
  runtime: Runtime;
  signal?: AbortSignal;
}

/** Further fields of a check. `score` is the action's score, for a gate whose caller supplies it. */
export interface MoreFields
  extends Pick<
    CheckRequest,
    "doer" | "group" | "metadata" | "hypotheses" | "predictions" | "probePredictions" | "versions"
  > {
  score?: number;
}

export interface SessionOptions<State = unknown> {
  /** The session's id. Agents that share a world use the same id. */
  id: string;
  /** Defaults to the key's actor. */
  actor?: string;
  /**
   * Returns the world's current state. It is called before every check, and again when the tool ends, to report that
   * the action is done. That report delays the tool's result by at most 5 seconds.
   *
   * Leave it out if the action continues after the tool returns, and call `client.putSession` yourself.
   */
  read?: () => Awaitable<{ actors: string[]; state: State }>;
  /**
   * When to call `read` before a check. Default: "always". With "stale", the last state is trusted for the gate's
   * `maxStateAgeMs`, even if the world has changed.
   */
  refresh?: "stale" | "always";
}

/**
 * The options of `guard` and the adapters. Callbacks other than `askIf` may be async. A call is refused if a callback
 * that supplies data, such as `context`, `fields` or a probe, throws or times out.
 */
export interface GateOptions<G extends AnyGate = AnyGate, Runtime = unknown, Context = ContextOf<G>> {
  /** The gate, from `client.gate(name)`. */
  gate: GateHandle<G>;
  /** Your name for the agent's model and prompt. It selects the calibrated threshold. */
  doer?: string;
  /**
   * The id of the task or conversation. Denials and refusals apply throughout a group. An adapter defaults to its
   * framework's conversation. A `weight` cannot be calibrated on grouped calls, so pass `() => undefined` for a gate
   * that has one.
   */
  group?: string | ((call: Call<NoInfer<G>, Runtime>) => Awaitable<string | undefined>);
  /** Extra facts for rules and approvers. An approval applies only while the metadata stays the same. */
  metadata?: Metadata | ((call: Call<NoInfer<G>, Runtime>) => Awaitable<Metadata | undefined>);
  /**
   * Returns the messages before the call, for approvers and reviewers to read. In the AI SDK and LangChain adapters,
   * `true` sends the framework's conversation.
   */
  transcript?: boolean | ((call: Call<NoInfer<G>, Runtime>) => Awaitable<readonly unknown[] | undefined>);
  /**
   * Returns the facts that the gate needs. It is called before every check, so they are current after a probe or a long
   * wait. After a probe, read `call.probe.result`. Sending a context needs a key with the `evidence` scope.
   */
  context?: (call: Call<NoInfer<G>, Runtime>) => Awaitable<Context & NoInfer<Exactly<Context, ContextOf<G>>>>;
  /** Returns further fields of the check, such as a supplied `score` and `versions`. */
  fields?: (call: Call<NoInfer<G>, Runtime>) => Awaitable<MoreFields>;
  /** The session, for a gate with a world. */
  session?: NoInfer<SessionOptions<StateOf<G>> | ((call: Call<G, Runtime>) => Awaitable<SessionOptions<StateOf<G>>>)>;
  /**
   * Functions that run the gate's probes, by name. If the gate wants a probe that is missing, the call is refused, and
   * the feedback names the probe for the model.
   */
  probes?: NoInfer<{ [Name in ProbeOf<G>]?: (args: Action["args"], call: Call<G, Runtime>) => unknown }>;
  /**
   * Also run the probe that an ASK names, to collect episodes for calibrating probes. A pass after such a probe has no
   * bound.
   */
  probeOnAsk?: boolean;
  /**
   * The decisions that a person is asked about. Default: ASK and REJECT_STATE. With `[]`, nobody is ever asked. If a
   * new objection appears after an approval, a person is asked again, up to three times in all.
   */
  askOn?: readonly ("ASK" | "REJECT_STATE" | "REJECT_ACTION")[];
  /** Narrows `askOn`. If it returns false, the call is refused without asking a person. */
  askIf?: (decision: CheckReply) => boolean;
  /**
   * How long a call waits for a person's answer. Default: until the approval expires, or 0 in an adapter that pauses
   * the run.
   */
  waitMs?: number;
  /** How long each callback or probe may take. Default 30,000. */
  callbackTimeoutMs?: number;
  /**
   * Runs a call without a check if its first check fails through an outage, a time-out or a malformed reply. This
   * removes the gate's protection, so use it only while evaluating margingate. It never applies after a 4xx reply, an
   * objection or a pause.
   */
  runUncheckedWhenGateIsDown?: boolean;
  /** Called after every check. Keep `decision.id` if you will report the outcome later. */
  onDecision?: (decision: CheckReply, call: Call<NoInfer<G>, Runtime>) => unknown;
  /** Called when the call needs a person's answer. */
  onApproval?: (approval: ApprovalStatus, call: Call<NoInfer<G>, Runtime>) => unknown;
  /** Receives errors, whose causes the model is never shown. Default: `console.error`. */
  onError?: (error: unknown) => unknown;
}

/** Erases the gate-specific types from the options. */
export function untyped<G extends AnyGate, Runtime, Context>(
  options: GateOptions<G, Runtime, Context>,
): GateOptions<AnyGate, Runtime> {
  return options as unknown as GateOptions<AnyGate, Runtime>;
}
