import type { Context, Hono } from "hono";
import type { Env, Invocation } from "../env.ts";
import type { MemoryReservation } from "./admission.ts";
import type { Principal } from "./principal.ts";

export type AppEnv = {
  Bindings: Env;
  Variables: { principal: Principal; memory: MemoryReservation; bodyText?: string };
};
export type App = Hono<AppEnv>;
export type RouteContext = Context<AppEnv>;

export function invocationOf({ env, executionCtx }: RouteContext): Invocation {
  return { env, waitUntil: (work) => executionCtx.waitUntil(work) };
}
