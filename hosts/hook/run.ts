import { runInNewContext } from "node:vm";
import { note } from "../../cli/terminal.ts";
import { messageOf } from "../../core/errors.ts";
import type { Agent, Answer, ToolCall } from "./agents/agent.ts";
import { AGENTS, type AgentName } from "./agents/all.ts";
import { blockAnyAgent, failure, printAnswer } from "./answer.ts";
import { callIn, readInput, senderOf } from "./event.ts";
import type { HookFlags } from "./flags.ts";
import { projectsAround } from "./project-flags.ts";

/** Where calls are decided: at a worker, or in this process. */
export interface Decider {
  /** Answers "allow" for any pass that could skip a prompt. `runHook` drops that answer unless --allow is set. */
  before(agent: Agent, call: ToolCall, flags: HookFlags, signal: AbortSignal): Promise<Answer>;
  after?(agent: Agent, call: ToolCall, flags: HookFlags, signal: AbortSignal): Promise<void>;
}

const timeoutError = ({ timeout }: HookFlags) =>
  new Error(
    `the check took longer than --timeout, which is ${timeout} s. If this keeps happening, run: margingate hook doctor`,
  );
/** Counted from the start of the process, as the agent's own time-out is. */
const msLeft = ({ timeout }: HookFlags) => Math.max(1, Math.ceil(1000 * (timeout - process.uptime())));

/** Applies --timeout to synchronous work, which would otherwise keep the hook's timer from firing. */
export function withTimeout<Result>(flags: HookFlags, work: () => Result): Result {
  try {
    return runInNewContext("work()", { work }, { timeout: msLeft(flags) });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? timeoutError(flags) : error;
  }
}

/**
 * Answers the event on standard input. Any error or time-out before a tool becomes a denial, because an agent may run
 * the tool if its hook crashes or is late.
 */
export async function runHook(decider: Decider, flags: HookFlags & { agent: AgentName }): Promise<void> {
  const agent = AGENTS[flags.agent];
  const work = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const interrupted = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, msLeft(flags), timeoutError(flags));
    process.on("uncaughtException", reject);
  });

  // What a failure must do depends on how much of the event has been understood.
  let fail: (error: unknown) => void = blockAnyAgent;
  async function handle(): Promise<Answer | undefined> {
    const input = await readInput();
    const hasEnded = AGENTS[senderOf(input.event) ?? flags.agent].phaseOf(input.event) === "after";
    if (hasEnded) {
      fail = (error) => note(`margingate: the end of this call was not recorded: ${messageOf(error)}`);
      await decider.after?.(agent, callIn(input, flags.agent), flags, work.signal);
      return undefined;
    }
    const call = callIn(input, flags.agent);
    fail = (error) => printAnswer(agent, failure(error));
    const answer = await decider.before(agent, call, flags, work.signal);
    if (answer.decision !== "allow") return answer;
    const skipsPrompts = flags.allow || projectsAround(flags, call).some(({ allow }) => allow);
    return skipsPrompts && agent.canAllow(call) ? answer : { decision: "none" };
  }

  try {
    const answer = await Promise.race([handle(), interrupted]);
    if (answer) printAnswer(agent, answer);
  } catch (error) {
    fail(error);
  } finally {
    clearTimeout(timer);
    work.abort();
  }
}
