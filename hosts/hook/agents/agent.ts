import type { CheckRequest } from "../../../client/index.ts";

export type HookEvent = Record<string, unknown>;
export type Incidental = NonNullable<CheckRequest["incidental"]>;

export const APPROVERS = ["auto", "terminal", "console"] as const;
export type Approver = (typeof APPROVERS)[number];

/** With "none", the agent's own permission rules decide. `reason` is for the model; `cause` is for the user only. */
export type Answer = { decision: "none" } | { decision: "allow" | "ask" | "deny"; reason: string; cause?: string };

/** One coding agent's hook protocol. */
export interface Agent {
  title: string;
  /** Whether an event comes before a tool or after it. Undefined if this agent sends no such event. */
  phaseOf(event: HookEvent): "before" | "after" | undefined;
  /** The names of the event fields that contain each part of a tool call. */
  fields: { session: string; tool: string; args: string; id?: string; mode?: string };
  /** The project's root, from a source that the model cannot change. */
  project(event: HookEvent): string | undefined;
  /** Whether an "ask" would reach a person. */
  canPrompt(approver: Approver, call: ToolCall): boolean;
  /** Whether it is safe to answer "allow": that must skip only the permission prompt, and no other dialog. */
  canAllow(call: ToolCall): boolean;
  /** The JSON reply for an answer, or undefined to print nothing. */
  reply(answer: Answer): object | undefined;
  /** For each built-in tool, the arguments that do not identify what it acts on, such as a description. */
  incidental: Map<string, Incidental>;
}

export interface ToolCall {
  action: { name: string; args: Record<string, unknown> };
  session?: string;
  id?: string;
  mode?: string;
  cwd?: string;
  project?: string;
  /** The unchanged event, for the evidence command. */
  event: HookEvent;
  /** The JSON that the arguments were parsed from. */
  text: string;
}
