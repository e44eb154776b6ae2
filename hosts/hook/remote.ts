import { resolve } from "node:path";
import { note } from "../../cli/terminal.ts";
import { messageOf } from "../../core/errors.ts";
import { readSettings, type Settings } from "../settings.ts";
import type { Agent, ToolCall } from "./agents/agent.ts";
import { checkAtWorker } from "./check.ts";
import type { HookFlags } from "./flags.ts";
import { consumeCall, rememberCall } from "./open-calls.ts";
import { reportEnd } from "./report.ts";
import type { Decider } from "./run.ts";
import { send } from "./send.ts";

function settingsFor(agent: Agent, { event }: ToolCall, { url = "", ...flags }: HookFlags): Promise<Settings> {
  // Resolve from the project's root. The model can change the hook's working folder, and could plant a file there.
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
    const open = consumeCall(call);
    if (open) await reportEnd(await settingsFor(agent, call, flags), call, open, signal);
  },
};
