import { randomUUID } from "node:crypto";
import { type Action, clear, type Pass, Refusal } from "../../client/index.ts";
import { messageOf } from "../../core/errors.ts";
import { gateOptions, type HostCall } from "../gating/gate-options.ts";
import { deniedFeedback, routeOf } from "../gating/routes.ts";
import type { Settings } from "../gating/settings.ts";
import { warn } from "../terminal.ts";
import { ByAction } from "./by-action.ts";

/** Decides the tool calls of one connection. */
export class Gatekeeper {
  readonly #settings: Settings;
  /** MCP gives a retry a new id, so a call that was put to a person is known by its action. */
  readonly #callIds = new ByAction<string>();

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  async admit(action: Action, hostCall: HostCall): Promise<Pass | Refusal> {
    const earlier = this.#callIds.get(action);
    const callId = earlier ?? randomUUID();
    const route = routeOf(this.#settings.routes, action.name);
    if (route === "allow") return { args: action.args, decision: undefined, finish: async () => {} };
    if (route === "deny") return new Refusal(deniedFeedback(action.name), { why: "blocked", callId });

    const outcome = await clear(
      {
        ...gateOptions(this.#settings, route, hostCall),
        onApproval: () => this.#callIds.set(action, callId),
        onError: (error) => warn(`margingate: "${action.name}": ${messageOf(error)}`),
      },
      { ...action, callId, resumed: earlier !== undefined, runtime: undefined, signal: hostCall.signal },
    );
    // Once it has run, the same action is a new call. A denial stays for as long as the connection does.
    const isOver = !(outcome instanceof Refusal) || ["used", "expired"].includes(outcome.details.why);
    if (isOver && this.#callIds.get(action) === callId) this.#callIds.delete(action);
    return outcome;
  }
}
