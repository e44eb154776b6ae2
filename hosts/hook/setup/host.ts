import type { z } from "zod";
import type { HookEvent } from "../agents/agent.ts";

export type Scope = "project" | "user";
export type Json = Record<string, unknown>;
export type Liberty = "comments" | "a byte-order mark" | "a key twice";

export const UNTRUSTED = "a folder that it does not trust";

/** One command that an agent's settings run for an event. */
export interface Entry {
  file: string;
  scope: Scope;
  event: string;
  /** Its place in the event's list, and then in its group, if it has one. */
  position: [number, number?];
  matcher: unknown;
  handler: Json;
  command: string;
}

/** How an agent's settings hold a hook, and what else decides whether it runs. `root` is the project's folder. */
export interface Host {
  /** The files that can hold a hook. `install` writes to the first. */
  files(scope: Scope, root: string): string[];
  /** Where it looks for a project's settings when it is started in `folder`. Default: there. */
  rootOf?(folder: string): string;
  /** What this folder is, if that makes it pass over a project's hooks and say nothing. */
  skipsProject?(root: string): string | undefined;
  /** What to tell somebody who has not chosen an `--approver`. */
  approverHint?: string;
  /** What it reads besides strict JSON. */
  tolerates: Liberty[];
  /** One mistake in a file, even in another hook, can make it run none of the file's hooks and say nothing. */
  schema: z.ZodType;
  /** What a file needs besides its hooks. */
  header?: Json;
  events: { before: string; after: string[] };
  /** What `install` adds to an event's list. `isGate` is false for the events after a tool. */
  item(command: string, seconds: number, isGate: boolean): Json;
  /** The project's root, as a hook's shell can name it. Without it, commands have absolute paths. */
  rootInShell?: string;
  timeoutOf(handler: Json): number;
  /** The setting that blocks the tool whenever its hook fails. */
  failClosed?: [name: string, value: unknown];
  /** Whether it refuses the tool when a hook prints this. */
  isDenial(output: Json): boolean;
  /** An event about a shell command, and the variables that come with it. */
  sample(command: string, root: string): { event: HookEvent; env?: Record<string, string> };
  /** What else keeps it from running this hook, each with its remedy. */
  obstacles?(entry: Entry, root: string): string[];
  /** Lets it run hooks that were just installed. Gives the file that was changed, if any. */
  trust?(entries: Entry[]): Promise<string | undefined>;
}
