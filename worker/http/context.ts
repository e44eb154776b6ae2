import type { Context, Hono } from "hono";
import { toJson } from "../../core/json.ts";
import type { Env, Invocation } from "../env.ts";
import type { Reservation } from "./admission.ts";
import type { Principal } from "./principal.ts";

export type AppEnv = {
  Bindings: Env;
  Variables: { principal: Principal; reservation: Reservation; bodyText?: string };
};
export type App = Hono<AppEnv>;
export type RouteContext = Context<AppEnv>;

export function invocationOf({ env, executionCtx }: RouteContext): Invocation {
  return { env, waitUntil: (work) => executionCtx.waitUntil(work) };
}

const AS_JSON = { headers: new Headers({ "content-type": "application/json", "cache-control": "no-store" }) };

export function json<Body>(body: Body): Response {
  return new Response(toJson(body), AS_JSON);
}
