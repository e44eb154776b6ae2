import { randomUUID } from "node:crypto";
import { warn } from "../../cli/terminal.ts";
import { type Action, clear, type Pass, Refusal } from "../../client/index.ts";
import { messageOf } from "../../core/errors.ts";
import { gateOptions, type HostCall } from "../gate-options.ts";
import { deniedFeedback, routeOf } from "../routes.ts";
import type { Settings } from "../settings.ts";
import { ByAction } from "./by-action.ts";

/** MCP names no task, and a connection may last for weeks. So a task ends when no gated call has come for this long. */
const TASK_GAP_MS = 3_600_000;

/** Decides the tool calls of one connection. */
export class Gatekeeper {
  readonly #settings: Settings;
  /** MCP gives a retry a new id, so a call that was put to a person is known by its action. */
  readonly #asked = new ByAction<{ callId: string; group: string }>();
  #task = { group: "", lastCallAt: -Infinity };

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  async admit(action: Action, hostCall: HostCall): Promise<Pass | Refusal> {
    const earlier = this.#asked.get(action);
    const callId = earlier?.callId ?? randomUUID();
    const route = routeOf(this.#settings.routes, action.name);
    if (route === "allow") return { args: action.args, decision: undefined, finish: async () => {} };
    if (route === "deny") return new Refusal(deniedFeedback(action.name), { why: "blocked", callId });

    const current = this.#currentTask();
    const group = earlier?.group ?? current;
    const outcome = await clear(
      {
        ...gateOptions(this.#settings, route, { ...hostCall, group }),
        onApproval: () => this.#asked.set(action, { callId, group }),
        onError: (error) => warn(`margingate: "${action.name}": ${messageOf(error)}`),
      },
      { ...action, callId, resumed: earlier !== undefined, runtime: undefined, signal: hostCall.signal },
    );
    // Once it has run, the same action is a new call. A denial stays for as long as the connection does.
    const isOver = !(outcome instanceof Refusal) || ["used", "expired"].includes(outcome.details.why);
    if (isOver && this.#asked.get(action)?.callId === callId) this.#asked.delete(action);
    return outcome;
  }

  #currentTask(): string {
    const { group, lastCallAt } = this.#task;
    const now = Date.now();
    this.#task = { group: now - lastCallAt < TASK_GAP_MS ? group : `mcp-${randomUUID()}`, lastCallAt: now };
    return this.#task.group;
  }
}
