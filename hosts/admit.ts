import { type Action, type Attempt, type Call, clear, type GateOptions, type Pass, Refusal } from "../client/index.ts";
import { failureFeedback } from "../client/refusal.ts";
import { withFields } from "../client/replies.ts";
import { feedbackFor } from "../core/decide/feedback.ts";
import { objection } from "../core/decide/steps.ts";
import type { Evidence } from "./evidence.ts";
import { type GatedRoute, routeOf } from "./routes.ts";
import type { Settings } from "./settings.ts";

/** Loaded on first use, so that a hook with no command to run starts sooner. */
const commands = () => import("./evidence.ts");

/** What the proxy or the hook knows about one call. */
export interface HostCall
  extends Pick<GateOptions, "metadata" | "askIf" | "onApproval">,
    Pick<Attempt, "incidental" | "pass" | "callId"> {
  /** The MCP request's params or the agent's event, passed unchanged to the evidence command. */
  host: unknown;
  group: string;
  onError: (error: unknown) => void;
  signal: AbortSignal;
  /** Runs a probe. If absent, the evidence command must take the reading itself. */
  runProbe?: (probe: Action) => Promise<unknown>;
}

/** Applies halts to a call that no gate checks. Refuses if all gates, or any gate in the routes, are halted. */
export async function refusalByHalt(
  { client, routes, doer }: Settings,
  action: Action,
  { signal, onError, callId = "" }: Pick<HostCall, "onError" | "callId"> & { signal?: AbortSignal },
): Promise<Refusal | undefined> {
  try {
    const body = await client.request("GET", `/halted?${new URLSearchParams(doer ? { doer } : {})}`, undefined, {
      signal,
    });
    const { everywhere, gates } = withFields<{ everywhere: boolean; gates: string[] }>(body, "a request for halts", {
      everywhere: "boolean",
      gates: "object",
    });
    if (!everywhere && !routes.tools.some(({ gate = "" }) => gates.includes(gate))) return undefined;
    return new Refusal(feedbackFor("REJECT_HALTED", action, objection("HALTED"), false, null), {
      why: "blocked",
      callId,
    });
  } catch (error) {
    onError(error);
    return new Refusal(failureFeedback(action.name, error), { why: "failed", callId, error });
  }
}

/** Decides one tool call. A retry arrives with a new id, so the worker recognises it by its action and group. */
export async function admit(settings: Settings, action: Action, hostCall: HostCall): Promise<Pass | Refusal> {
  const { signal, incidental, pass, callId = "" } = hostCall;
  const route = routeOf(settings.routes, action.name);
  if (route === "deny") {
    const feedback = `Do not run "${action.name}". The gate's configuration does not permit this tool. Choose a different action.`;
    return new Refusal(feedback, { why: "blocked", callId });
  }
  if (route === "allow") {
    const refusal = await refusalByHalt(settings, action, hostCall);
    return refusal ?? { args: action.args, decision: undefined, at: Date.now(), finish: async () => {} };
  }
  const attempt = { ...action, callId, incidental, pass, signal, runtime: undefined };
  return clear(gateOptions(settings, route, hostCall), { ...attempt, resumed: "retry" });
}

function gateOptions(settings: Settings, route: GatedRoute, hostCall: HostCall): GateOptions {
  const { client, routes, doer, waitMs, timeoutMs, env } = settings;
  const { host, group, metadata, askIf, onApproval, onError, signal, runProbe } = hostCall;
  const { evidence: command, probes = [], session } = route;
  const read = session?.read;
  const cwd = routes.dir;

  // Each check asks for its fields and then for its context, and one run of the command gives both.
  let evidence: Evidence = {};
  async function fields({ action, callId, probe }: Call) {
    const input = { version: 1, gate: route.gate, action, callId, probe, host };
    if (command) evidence = await (await commands()).askEvidence(command, input, { cwd, env, signal });
    const { context: _, ...others } = evidence;
    return others;
  }

  return {
    gate: client.gate(route.gate),
    ...{ doer, group, metadata, askIf, onApproval, onError, waitMs, fields, callbackTimeoutMs: timeoutMs },
    context: () => evidence.context,
    probes: Object.fromEntries(probes.map((name) => [name, (args: Action["args"]) => runProbe?.({ name, args })])),
    session: session && {
      ...session,
      // This has its own time-out, because it also runs after the tool, when the call's signal may have expired.
      read:
        read && (async () => (await commands()).askWorld(read, { cwd, env, signal: AbortSignal.timeout(timeoutMs) })),
    },
  };
}

/** The gate's feedback for the model. For a pending approval, it also says how to retry. */
export function feedbackOf({ feedback, details: { why, approval } }: Refusal): string {
  if (why !== "pending") return feedback;
  return `${feedback} The approval is ${approval?.id}. Make this call again later, with exactly the same arguments. It will run once a person has approved it.`;
}
