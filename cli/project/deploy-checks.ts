import { messageOf } from "../../core/errors.ts";
import { checkSettings } from "../../core/worker-settings.ts";
import { DURABLE_OBJECTS } from "../local-worker.ts";
import { rateLimiterOf, readWrangler, type Settings, WRANGLER_FILE, webhookWarnings } from "./settings.ts";
import type { WranglerTarget } from "./wrangler-target.ts";

const inFile = (environment?: string) => `${WRANGLER_FILE}${environment ? `, [env.${environment}]` : ""}`;

/** Throws if the settings would make every check fail. */
function requireUsableSettings(settings: Settings, environment?: string): void {
  try {
    const bound = settings.durable_objects?.bindings.map(({ name }) => name) ?? [];
    const missing = Object.keys(DURABLE_OBJECTS).filter((name) => !bound.includes(name));
    if (environment && missing.length > 0) {
      throw new Error(
        `it lacks the Durable Object bindings ${missing.join(", ")}. An environment inherits no bindings: ` +
          `repeat them under [env.${environment}.durable_objects].`,
      );
    }
    checkSettings(settings.vars);
  } catch (error) {
    throw new Error(`${inFile(environment)}: ${messageOf(error)}`);
  }
}

/** The worker serves without these bindings, so an environment may leave them out on purpose. */
function environmentWarnings(top: Settings, settings: Settings, environment: string): string[] {
  const hasKv = ({ kv_namespaces }: Settings) => kv_namespaces.some(({ binding }) => binding === "ARTEFACTS");
  const [topLimiter, limiter] = [top, settings].map(rateLimiterOf);
  const warnings = [];
  if (hasKv(top) && !hasKv(settings)) warnings.push("it lacks the KV binding ARTEFACTS, which is not inherited.");
  if (topLimiter && !limiter) warnings.push("it lacks the limiter RATE_LIMIT, which is not inherited.");
  if (limiter && limiter.namespace_id === topLimiter?.namespace_id) {
    warnings.push("RATE_LIMIT has the top level's namespace_id, and so shares its counters. Give it one of its own.");
  }
  return warnings.map((warning) => `${inFile(environment)}: ${warning}`);
}

async function environmentErrors(dir: string, top: Settings): Promise<string[]> {
  const faults = Object.keys(top.env).map((name) =>
    readWrangler(dir, name)
      .then((settings) => requireUsableSettings(settings, name))
      .then(() => [], messageOf),
  );
  return (await Promise.all(faults)).flat();
}

/** Returns the warnings for a deploy, and throws if the deploy must stop. */
export async function checkDeploy(dir: string, target: WranglerTarget): Promise<string[]> {
  // If the config is another file or cannot be parsed, leave the checking to wrangler.
  const top = target.hasOtherConfig ? undefined : await readWrangler(dir).catch(() => undefined);
  if (!top) return [];
  const { environment } = target;
  // In a file with no environments, wrangler gives any name the top level's settings.
  if (environment && Object.keys(top.env).length > 0) {
    const settings = await readWrangler(dir, environment);
    requireUsableSettings(settings, environment);
    return [...webhookWarnings(settings.vars), ...environmentWarnings(top, settings, environment)];
  }
  // When the target is unknown, a fault in one environment must not stop the deploy of another.
  const others = environment === undefined ? await environmentErrors(dir, top) : [];
  if (!top.durable_objects) return others;
  requireUsableSettings(top);
  return [...webhookWarnings(top.vars), ...others];
}
