import { note } from "../../cli/terminal.ts";
import { messageOf } from "../../core/errors.ts";
import type { Agent, Answer } from "./agents/agent.ts";
import { AGENTS } from "./agents/all.ts";

/** With text on standard error, this exit code blocks the tool in every agent. */
export const BLOCKING_EXIT = 2;
const EXIT_GRACE_MS = 1000;

/** A denial for an error. The cause is hidden from the model, because it may reveal a score or other evidence. */
export function failure(error: unknown): Answer & { cause: string } {
  const reason = "Do not run this tool. The margingate hook could not check it. Tell a person.";
  return { decision: "deny", reason, cause: `margingate: ${messageOf(error).slice(0, 2000)}` };
}

export function printAnswer(agent: Agent, answer: Answer): void {
  if (answer.decision !== "none" && answer.cause) note(answer.cause);
  const reply = agent.reply(answer);
  if (reply) process.stdout.write(`${JSON.stringify(reply)}\n`);
}

/**
 * Blocks the tool when the calling agent is unknown. The denial combines every agent's reply format, because Gemini CLI
 * obeys any JSON that it finds, whatever the exit code.
 */
export function blockAnyAgent(error: unknown): void {
  const answer = failure(error);
  note(answer.cause);
  const replies = Object.values(AGENTS).map((agent) => agent.reply(answer));
  process.stdout.write(`${JSON.stringify(Object.assign({}, ...replies))}\n`);
  process.exitCode = BLOCKING_EXIT;
}

/** The agent waits for the process to end, so nothing that is still pending may keep it alive. */
export function exitSoon(): void {
  process.stdin.destroy();
  setTimeout(() => {
    // Even process.exit waits for a name look-up or a file read that is stuck.
    const isStuck = process.getActiveResourcesInfo().some((kind) => /^(FSReq|GetAddrInfo)/.test(kind));
    if (isStuck) process.kill(process.pid, "SIGKILL");
    else process.exit();
  }, EXIT_GRACE_MS).unref();
}
