import { resolve } from "node:path";
import { note } from "../../cli/terminal.ts";
import { messageOf } from "../../core/errors.ts";
import { readSettings, type Settings } from "../settings.ts";
import type { Agent, Answer, ToolCall } from "./agents/agent.ts";
import { AGENTS, type AgentName } from "./agents/all.ts";
import { blockAnyAgent, failure, printAnswer } from "./answer.ts";
import { callIn, readInput, senderOf } from "./event.ts";
import type { HookFlags } from "./flags.ts";
import { rememberCall, takeCall } from "./open-calls.ts";
import { decideRemotely } from "./remote.ts";
import { reportEnd } from "./report.ts";
import { send } from "./send.ts";

function settingsFor(agent: Agent, { event }: ToolCall, { url = "", ...flags }: HookFlags): Promise<Settings> {
  // A hook may run wherever the model last went with cd, and a file of the same name there may be one that it wrote.
  const config = flags.config && resolve(agent.project(event) ?? "", flags.config);
  return readSettings({ ...flags, url, config }, { fetch: send });
}

async function decide(agent: Agent, call: ToolCall, flags: HookFlags, signal: AbortSignal): Promise<Answer> {
  const prompts = agent.canPrompt(flags.approver, call);
  if (flags.local) return (await import("./local.ts")).decideLocally(call, { prompts, policy: flags.policy });
  const { answer, open } = await decideRemotely(await settingsFor(agent, call, flags), agent, call, {
    prompts,
    signal,
  });
  try {
    rememberCall(call, open);
  } catch (error) {
    if (open) note(`margingate: the end of this call will not be recorded: ${messageOf(error)}`);
  }
  return answer;
}

/** Answers the event on standard input. An agent may run the tool if its hook crashes or is late, so this never does. */
export async function runHook(flags: HookFlags & { agent: AgentName }): Promise<void> {
  const agent = AGENTS[flags.agent];
  const work = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const interrupted = new Promise<never>((_, reject) => {
    const late = new Error(`no answer within --timeout, which is ${flags.timeout} s`);
    // The agent's clock has been running since the process began.
    timer = setTimeout(reject, Math.max(0, 1000 * (flags.timeout - process.uptime())), late);
    process.on("uncaughtException", reject);
  });

  // What a failure must do depends on how much of the event has been understood.
  let fail: (error: unknown) => void = blockAnyAgent;
  async function handle(): Promise<Answer | undefined> {
    const input = await readInput();
    const hasEnded = AGENTS[senderOf(input.event) ?? flags.agent].phaseOf(input.event) === "after";
    if (hasEnded) {
      fail = (error) => note(`margingate: the end of this call was not recorded: ${messageOf(error)}`);
      const call = callIn(input, flags.agent);
      const open = flags.local ? undefined : takeCall(call);
      if (open) await reportEnd(await settingsFor(agent, call, flags), call, open, work.signal);
      return undefined;
    }
    const call = callIn(input, flags.agent);
    fail = (error) => printAnswer(agent, failure(error));
    const answer = await decide(agent, call, flags, work.signal);
    return answer.decision === "allow" && !(flags.allow && agent.canAllow(call)) ? { decision: "none" } : answer;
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
