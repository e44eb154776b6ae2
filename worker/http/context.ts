import type { Context, Hono } from "hono";
import type { ApiKey } from "../../core/api-keys.ts";
import { toJson } from "../../core/json.ts";
import type { Env, Invocation } from "../env.ts";
import type { Reservation } from "./admission.ts";

export type AppEnv = { Bindings: Env; Variables: { key: ApiKey; reservation: Reservation; bodyText?: string } };
export type App = Hono<AppEnv>;
export type RouteContext = Context<AppEnv>;

export function invocationOf({ env, executionCtx }: RouteContext): Invocation {
  return { env, waitUntil: (work) => executionCtx.waitUntil(work) };
}

const AS_JSON = { headers: new Headers({ "content-type": "application/json", "cache-control": "no-store" }) };

export function json<Body>(body: Body): Response {
  return new Response(toJson(body), AS_JSON);
}
