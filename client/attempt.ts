import type { ApprovalStatus } from "../core/api/replies.ts";
import { digestOf, looksUnique, shortId } from "./ids.ts";
import { sortedJson } from "./json.ts";
import type { MoreFields } from "./options.ts";

/** One tool call, as a framework makes it. */
export interface Attempt<Runtime = unknown> {
  name: string;
  args: unknown;
  /** The arguments as the model gave them, before a schema added to them. A repeat is known by these. */
  proposed?: unknown;
  /** Names the call and its approval, in any process. Default: a new one. */
  callId?: string;
  /** Names the model's message, for providers that number each one's calls anew. Give the same one on resuming. */
  turn?: string;
  /**
   * The call may have been put to a person before, so their answer is looked up first. "maybe" is for a framework that
   * does not say: it differs only in a trial, where an outage then lets the call run as if it were new.
   */
  resumed?: boolean | "maybe";
  /** The framework's name for the conversation: the group, unless the options give one. */
  conversation?: string;
  /** A name that no other conversation has. A repeat in a later turn of it takes over an approval that is still open. */
  thread?: string;
  /** Tells apart agents that may run side by side in one thread. None takes over another's approval. */
  branch?: string;
  /** Where a denial holds if nothing else names the task. */
  scope?: string;
  runtime: Runtime;
  signal?: AbortSignal;
}

/** The same for every repeat of a call within its task; undefined if nothing names that. */
export async function questionOf(attempt: Attempt, { group, metadata }: MoreFields): Promise<string | undefined> {
  const { name, args, proposed = args, conversation, thread, scope } = attempt;
  const task = (group === conversation ? undefined : group) ?? thread ?? group ?? scope;
  return task === undefined ? undefined : digestOf(sortedJson([task, name, proposed, metadata ?? {}]));
}

/** Within what a repeat takes over an approval; undefined if it never does. */
export function conversationOf({ thread, branch }: Attempt): Promise<string | undefined> {
  return shortId(thread && branch ? JSON.stringify([thread, branch]) : thread);
}

/**
 * Whether an approval with a resumed call's id and action is that call's, though it is of another group or turn. An
 * older client sent neither, and a harness may have trimmed or forked the messages that name them.
 */
export async function isOwnApproval(found: ApprovalStatus, attempt: Attempt, group?: string): Promise<boolean> {
  const { name, callId = "", turn } = attempt;
  const isInGroup = group !== undefined && found.group === (await shortId(group));
  if (found.turn === undefined) return isInGroup || found.group === undefined || looksUnique(callId, name);
  if (isInGroup && found.state === "denied") return true;
  return looksUnique(callId, name) && (turn === undefined || found.turn === (await shortId(turn)));
}
