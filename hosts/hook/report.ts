import { routeOf } from "../routes.ts";
import type { Settings } from "../settings.ts";
import type { ToolCall } from "./agents/agent.ts";
import type { OpenCall } from "./open-calls.ts";

/** For a background command, the agent sends its "after" event when the command starts. */
function runsInBackground({ run_in_background, is_background, detach, mode }: Record<string, unknown>): boolean {
  return Boolean(run_in_background || is_background || detach) || mode === "async";
}

/** Tells the worker that a tool has ended. */
export async function reportEnd(
  { client, routes, env }: Settings,
  { action }: ToolCall,
  { decisionId, awaits }: OpenCall,
  signal: AbortSignal,
): Promise<void> {
  if (awaits === "answer") {
    // The tool ran, so the user said yes.
    await client.request("POST", "/prompt-answers", { decisionId, state: "approved" }, { signal });
    return;
  }
  const route = routeOf(routes, action.name);
  if (typeof route !== "object" || !route.session?.read || runsInBackground(action.args)) return;
  const { askWorld } = await import("../evidence.ts");
  const began = performance.now();
  const world = await askWorld(route.session.read, { cwd: routes.dir, env, signal });
  const update = { ...world, done: [decisionId], readMs: Math.floor(performance.now() - began) };
  await client.putSession(route.gate, route.session.id, update, { signal });
}
