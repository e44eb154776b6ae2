import type { z } from "zod";
import type { HookEvent } from "../agents/agent.ts";

export type Scope = "project" | "user";
export type Json = Record<string, unknown>;
/** A departure from strict JSON that only some agents accept. */
export type JsonQuirk = "comments" | "a byte-order mark" | "the same key twice";

export const UNTRUSTED = "a folder that it does not trust";

/** One command that an agent's settings run for an event. */
export interface Entry {
  file: string;
  scope: Scope;
  event: string;
  /** The hook's index in the event's list, and its index within its group if it is in one. */
  position: [number, number?];
  matcher: unknown;
  handler: Json;
  command: string;
}

/** How one agent stores hooks in its settings, and what decides whether they run. `root` is the project's folder. */
export interface Host {
  /** The files that can contain a hook. `install` writes to the first. */
  files(scope: Scope, root: string): string[];
  /** Where the agent looks for project settings when started in `folder`. Default: `folder` itself. */
  rootOf?(folder: string): string;
  /** The root that the running hook sees, when the agent is started in `root`. Default: `root` itself. */
  projectOf?(root: string): string;
  /** If the agent silently skips a project's hooks in this folder, a phrase that describes the folder. */
  skipsProject?(root: string): string | undefined;
  /** Advice that `install` prints if no `--approver` was chosen. */
  approverHint?: string;
  /** The departures from strict JSON that the agent accepts. */
  tolerates: JsonQuirk[];
  /** The shape that the file must have. One mistake, even in another hook, can make the agent skip the whole file. */
  schema: z.ZodType;
  /** Top-level fields that the file needs besides its hooks. */
  header?: Json;
  events: { before: string; after: string[] };
  /** What `install` adds to an event's list. `isGate` is false for the events after a tool. */
  item(command: string, seconds: number, isGate: boolean): Json;
  /** A shell expression for the project's root. Without it, commands use absolute paths. */
  rootInShell?: string;
  timeoutOf(handler: Json): number;
  /** The setting that blocks the tool whenever its hook fails. */
  failClosed?: [name: string, value: unknown];
  /** Whether the agent refuses the tool when a hook prints this output. */
  isDenial(output: Json): boolean;
  /** A test event for a shell command, and the environment variables that the agent would set. */
  sample(command: string, root: string): { event: HookEvent; env?: Record<string, string> };
  /** Other reasons why the agent would not run this hook, each with its remedy. */
  obstacles?(entry: Entry, root: string): string[];
  /**
   * Given all of a file's hooks before and after an edit, returns the new text of the file in which the agent records
   * trusted hooks. Undefined if that file needs no change.
   */
  trust?(before: Entry[], after: Entry[]): { file: string; text: string } | undefined;
}
