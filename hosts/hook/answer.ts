import { note } from "../../cli/terminal.ts";
import { messageOf } from "../../core/errors.ts";

/** There is no "allow": it would skip the prompts that the user's own settings call for. */
export type Answer = "no objection" | { decision: "deny" | "ask"; reason: string; cause?: string };

const EXIT_GRACE_MS = 1000;

/** The cause goes to the user alone: an evidence command's error may hold what the model must not steer by. */
export function failure(error: unknown): Answer {
  const reason = "Do not run this tool. The margingate hook could not check it. Tell a person.";
  return { decision: "deny", reason, cause: messageOf(error) };
}

export function printAnswer(answer: Answer): void {
  if (answer === "no objection") return;
  const { decision, reason, cause } = answer;
  if (cause) note(`margingate: ${cause}`);
  const output = {
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: decision, permissionDecisionReason: reason },
    systemMessage: cause && `margingate: ${cause.slice(0, 2000)}`,
  };
  process.stdout.write(`${JSON.stringify(output)}\n`);
}

/** Claude Code waits for the process to end, so nothing that is still pending may keep it alive. */
export function leave(): void {
  process.stdin.destroy();
  setTimeout(() => {
    // Even process.exit waits for a name look-up or a file read that is stuck.
    const isStuck = process.getActiveResourcesInfo().some((kind) => /^(FSReq|GetAddrInfo)/.test(kind));
    if (isStuck) process.kill(process.pid, "SIGKILL");
    else process.exit();
  }, EXIT_GRACE_MS).unref();
}
