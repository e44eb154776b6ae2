import type { Action, Client } from "../../client/index.ts";
import type { ApprovalStatus } from "../../core/api/replies.ts";
import { actionDigest } from "../../core/decide/override.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { dropAsked, readAsked, saveAsked } from "./asked.ts";
import type { ToolEvent } from "./event.ts";
import { differOnlyInLabels, returnsToSandbox, splitDetails } from "./tools.ts";

/** A call as the gate knows it. */
export interface NamedCall {
  callId: string;
  args: Action["args"];
  /** Pending, approved or denied. */
  approval?: ApprovalStatus;
}

const isOver = ({ used, state }: ApprovalStatus) => used || state === "expired";

/** A retry comes with a new tool id, in a new process, and often in other words. This finds what it is a retry of. */
export class Calls {
  private readonly client: Client;
  private readonly gate: string;
  private readonly event: ToolEvent;
  private readonly signal: AbortSignal;

  constructor(client: Client, gate: string, event: ToolEvent, signal: AbortSignal) {
    this.client = client;
    this.gate = gate;
    this.event = event;
    this.signal = signal;
  }

  /** The earlier call whose answer binds the event's, or else a new one. */
  async current(): Promise<NamedCall> {
    const { tool_name: name, tool_input: args } = this.event;
    const [exact, similar] = await Promise.all([this.exact(), this.similar()]);
    const calls = [exact, ...similar];
    const same = calls.filter((call) => differOnlyInLabels({ name, args }, call.args));
    return (
      calls.find((call) => call.approval?.state === "denied" && !returnsToSandbox(call.args, args)) ??
      same.find((call) => call.approval?.state === "approved") ??
      same.find((call) => call.approval) ??
      exact
    );
  }

  /** For a call that has been put to a person. */
  async remember({ callId, args }: NamedCall): Promise<void> {
    const split = splitDetails({ name: this.event.tool_name, args });
    if (split) await saveAsked(this.digest(split.essentials), { callId, details: split.details });
  }

  /** Its id counts the approvals of these very arguments that have been used or have expired. */
  private async exact(): Promise<NamedCall> {
    const args = this.event.tool_input;
    const stem = this.digest(args);
    for (let count = 0; ; count++) {
      const call = await this.find(`${stem}-${count}`, args);
      if (!call.approval || !isOver(call.approval)) return call;
    }
  }

  /** Those that were put to a person with any labels and options. */
  private async similar(): Promise<NamedCall[]> {
    const { tool_name: name, tool_input: args } = this.event;
    const essentials = splitDetails({ name, args })?.essentials;
    if (!essentials) return [];
    const key = this.digest(essentials);
    const calls: NamedCall[] = [];
    for (const { callId, details } of await readAsked(key)) {
      const call = await this.find(callId, { ...essentials, ...details });
      if (call.approval && isOver(call.approval)) await dropAsked(key, callId);
      else if (call.approval) calls.push(call);
    }
    return calls;
  }

  private async find(callId: string, args: Action["args"]): Promise<NamedCall> {
    const { client, gate, event, signal } = this;
    const approval = await client.findApproval({ gate, callId, action: { name: event.tool_name, args } }, { signal });
    return { callId, args, approval };
  }

  /** The same command does something else in another folder, so there it is another call. */
  private digest(args: Action["args"]): string {
    const { session_id: session, cwd, tool_name: name } = this.event;
    return sha256HexSync(JSON.stringify([this.gate, session, cwd, actionDigest({ name, args })])).slice(0, 32);
  }
}
