import type { Action, Call, GateOptions, Metadata, Refusal } from "../client/index.ts";
import type { Evidence } from "./evidence.ts";
import type { GatedRoute } from "./routes.ts";
import type { Settings } from "./settings.ts";

/** Loaded on first use, so that a hook with no command to run starts sooner. */
const commands = () => import("./evidence.ts");

/** What the proxy or the hook knows about one call. */
export interface HostCall {
  /** Handed to the evidence command as it is. */
  host: unknown;
  group?: string;
  metadata?: Metadata;
  signal: AbortSignal;
  /** Without it, a probe is left to the evidence command. */
  runProbe?: (probe: Action) => Promise<unknown>;
}

/** A route as the client library's options, for one call. */
export function gateOptions(settings: Settings, route: GatedRoute, hostCall: HostCall): GateOptions {
  const { client, routes, doer, waitMs, timeoutMs, env } = settings;
  const { host, group, metadata, signal, runProbe } = hostCall;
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
    doer,
    group,
    metadata,
    waitMs,
    fields,
    context: () => evidence.context,
    probes: Object.fromEntries(probes.map((name) => [name, (args: Action["args"]) => runProbe?.({ name, args })])),
    session: session && {
      ...session,
      // It also runs when the tool has ended, which may be long after the call's own time-out.
      read:
        read && (async () => (await commands()).askWorld(read, { cwd, env, signal: AbortSignal.timeout(timeoutMs) })),
    },
  };
}

/** The gate's feedback, and for a pending approval how to pick it up. */
export function feedbackOf({ feedback, details: { why, approval } }: Refusal): string {
  if (why !== "pending") return feedback;
  return `${feedback} The approval is ${approval?.id}. Make this call again later, with exactly the same arguments: it runs once they have approved it.`;
}
