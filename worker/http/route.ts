import type { MiddlewareHandler } from "hono";
import type { z } from "zod";
import type { ProblemCode } from "../../core/api/replies.ts";
import { toJson } from "../../core/json.ts";
import type { Scope } from "../../core/scopes.ts";
import type { Fleet } from "../fleet.ts";
import type { ServedGate } from "../served-gate.ts";
import type { App, AppEnv, RouteContext } from "./context.ts";
import { readBody, validated } from "./input.ts";
import { authorize, type Principal } from "./principal.ts";

// Each route is declared once. `mount` serves the declaration, and the OpenAPI document is generated from it.
// `@hono/zod-openapi` is not used, because it would read bodies without our memory limits, and it starts more slowly.

type Endpoint = `${"GET" | "POST" | "PUT" | "DELETE"} /${string}`;

/** The names in a path's braces. */
type ParamName<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamName<Rest> : never;

/** A request that has the route's scope. */
export interface Authorized<Param extends string = never> {
  c: RouteContext;
  fleet: Fleet;
  principal: Principal;
  params: Record<Param, string>;
}

/** A handler returns its reply as a value, or builds its own `Response` if it needs more than plain JSON. */
type Handled<Reply> = NoInfer<Reply> | Response | Promise<NoInfer<Reply> | Response>;

interface Described<Path, Reply> {
  endpoint: Path;
  summary: string;
  /** Further reference text for the OpenAPI document, in Markdown. */
  description?: string;
  /** A `named` schema for JSON, or else the media type. The schema types the handler, and never validates a reply. */
  reply: (() => z.ZodType<Reply>) | `text/${string}`;
}

/** A route that needs no key. */
export interface OpenRoute<Reply = unknown> extends Described<Endpoint, Reply> {
  middleware?: MiddlewareHandler<AppEnv>;
  handle(): Handled<Reply>;
}

/** A route that needs a key. A request is checked against `scopes`, `find`, `query` and `body`, in that order. */
export interface KeyedRoute<Path = Endpoint, Found = unknown, Query = unknown, Body = unknown, Reply = unknown>
  extends Described<Path, Reply> {
  /** The caller needs any one of these scopes. An empty list accepts any key. */
  scopes: Scope[];
  /** Looks up what the path names. */
  find?: (request: Authorized<ParamName<Path>>) => Found;
  /** For the OpenAPI document only. The code that reads a header also validates it. */
  headers?: () => z.ZodObject;
  query?: z.ZodType<Query>;
  /** `id` is the schema's name in the OpenAPI document. */
  body?: { id: string; schema: z.ZodType<Body> };
  /** Replaces the default body reader, for a route that needs different errors. */
  read?(c: RouteContext): Promise<NoInfer<Body>>;
  /** Error codes beyond the standard ones for a key, a query, a body and a gate in the path. */
  problems?: ProblemCode[];
  handle(request: Authorized<ParamName<Path>> & { found: Found; query: Query; body: Body }): Handled<Reply>;
}

/** By operation id. */
export type Routes = Record<string, OpenRoute | KeyedRoute>;

export function openRoute<Reply>(declared: OpenRoute<Reply>): OpenRoute {
  return declared;
}

/** Type-checks the handler against its declaration. */
export function route<Path extends Endpoint, Found, Query, Body, Reply>(
  declared: KeyedRoute<Path, Found, Query, Body, Reply>,
): KeyedRoute {
  return declared as KeyedRoute;
}

export function gateInPath({ fleet, principal, params }: Authorized<"gate">): ServedGate {
  return fleet.get(principal, params.gate);
}

export function splitEndpoint(endpoint: Endpoint): { method: string; path: string } {
  const [method, path] = endpoint.split(" ") as [string, string];
  return { method, path };
}

const AS_JSON = { headers: new Headers({ "content-type": "application/json", "cache-control": "no-store" }) };

export const jsonResponse = (text: string) => new Response(text, AS_JSON);

function responseOf(reply: unknown): Response {
  return reply instanceof Response ? reply : jsonResponse(toJson(reply));
}

async function serve(route: KeyedRoute, c: RouteContext, fleet: Fleet): Promise<Response> {
  const principal = authorize(c.get("principal"), route.scopes);
  const params = c.req.param();
  const found = route.find?.({ c, fleet, principal, params });
  const query = route.query && validated(route.query, c.req.query());
  const body = route.body && (await (route.read?.(c) ?? readBody(c, route.body.schema)));
  return responseOf(await route.handle({ c, fleet, principal, params, found, query, body }));
}

export function mount(app: App, fleet: Fleet, routes: Routes): void {
  for (const route of Object.values(routes)) {
    const { method, path } = splitEndpoint(route.endpoint);
    const pattern = path.replace(/{(\w+)}/g, ":$1");
    if ("scopes" in route) app.on(method, pattern, (c) => serve(route, c, fleet));
    else {
      if (route.middleware) app.on(method, pattern, route.middleware);
      app.on(method, pattern, async () => responseOf(await route.handle()));
    }
  }
}
