import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { sha256HexSync } from "../../core/hash.ts";
import type { ToolCall } from "./agents/agent.ts";

// The events before and after a tool run in separate processes, and the second event does not name the decision. A
// small file links them. These files never allow a call, and most calls need none.

/** A call with something to report when its tool ends: the user's answer at the prompt, or a session's move. */
export interface OpenCall {
  decisionId: string;
  awaits: "answer" | "move";
}

const VERSION = 1;
/** No event follows a "no" at the prompt, so such a file is removed by age. */
const KEPT_MS = 24 * 60 * 60 * 1000;

const folder = () => join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "margingate", "open-calls");

function fileOf({ session, id, action }: ToolCall): string {
  return join(folder(), sha256HexSync(JSON.stringify([session, action.name, id ?? action.args])));
}

export function rememberCall(call: ToolCall, open: OpenCall | undefined): void {
  if (!open) {
    // Drop any file left by an identical call that was declined at the prompt, or this call would be mistaken for it.
    if (call.id === undefined) consumeCall(call);
    return;
  }
  mkdirSync(folder(), { recursive: true, mode: 0o700 });
  for (const name of readdirSync(folder())) {
    const file = join(folder(), name);
    const writtenAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - writtenAt > KEPT_MS) rmSync(file, { force: true });
  }
  writeFileSync(fileOf(call), JSON.stringify({ version: VERSION, ...open }));
}

/** Reads and deletes the call's file, so that each call is reported once. */
export function consumeCall(call: ToolCall): OpenCall | undefined {
  const file = existsSync(folder()) && fileOf(call);
  if (!file || !existsSync(file)) return undefined;
  const { version, ...open } = JSON.parse(readFileSync(file, "utf8"));
  rmSync(file, { force: true });
  return version === VERSION ? open : undefined;
}
