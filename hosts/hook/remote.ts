import { resolve } from "node:path";
import { note } from "../../cli/terminal.ts";
import { messageOf } from "../../core/errors.ts";
import { readSettings, type Settings } from "../settings.ts";
import type { Agent, ToolCall } from "./agents/agent.ts";
import { checkAtWorker } from "./check.ts";
import type { HookFlags } from "./flags.ts";
import { rememberCall, takeCall } from "./open-calls.ts";
import { reportEnd } from "./report.ts";
import type { Decider } from "./run.ts";
import { send } from "./send.ts";

function settingsFor(agent: Agent, { event }: ToolCall, { url = "", ...flags }: HookFlags): Promise<Settings> {
  // A hook may run wherever the model last went with cd, and a file of the same name there may be one that it wrote.
  const config = flags.config && resolve(agent.project(event) ?? "", flags.config);
  return readSettings({ ...flags, url, config }, { fetch: send });
}

export const remote: Decider = {
  async before(agent, call, flags, signal) {
    const prompts = agent.canPrompt(flags.approver, call);
    const { answer, open } = await checkAtWorker(await settingsFor(agent, call, flags), agent, call, {
      prompts,
      signal,
    });
    try {
      rememberCall(call, open);
    } catch (error) {
      if (open) note(`margingate: the end of this call will not be recorded: ${messageOf(error)}`);
    }
    return answer;
  },
  async after(agent, call, flags, signal) {
    const open = takeCall(call);
    if (open) await reportEnd(await settingsFor(agent, call, flags), call, open, signal);
  },
};
