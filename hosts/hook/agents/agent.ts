import type { CheckRequest } from "../../../client/index.ts";

export type HookEvent = Record<string, unknown>;
export type Incidental = NonNullable<CheckRequest["incidental"]>;

export const APPROVERS = ["auto", "terminal", "console"] as const;
export type Approver = (typeof APPROVERS)[number];

/** With "none", the agent's own permission rules decide. The model may read `reason`, and only the user `cause`. */
export type Answer = { decision: "none" } | { decision: "allow" | "ask" | "deny"; reason: string; cause?: string };

/** One coding agent's hook protocol. */
export interface Agent {
  title: string;
  /** Whether an event comes before a tool or after it. Undefined if this agent sends no such event. */
  phaseOf(event: HookEvent): "before" | "after" | undefined;
  /** What its events call each part of a tool call. */
  fields: { session: string; tool: string; args: string; id?: string; mode?: string };
  /** The project's root, from a source that the model cannot steer. */
  project(event: HookEvent): string | undefined;
  /** Whether an "ask" would reach a person. */
  canPrompt(approver: Approver, call: ToolCall): boolean;
  /** Whether an "allow" would skip no more than the question whether the tool may run. */
  canAllow(call: ToolCall): boolean;
  /** What to print, as JSON. */
  reply(answer: Answer): object | undefined;
  /** The arguments of built-in tools that do not say what they act on. */
  incidental: Map<string, Incidental>;
}

export interface ToolCall {
  action: { name: string; args: Record<string, unknown> };
  session?: string;
  id?: string;
  mode?: string;
  cwd?: string;
  project?: string;
  /** As it came, for the evidence command. */
  event: HookEvent;
  /** The JSON that the arguments were parsed from. */
  text: string;
}
