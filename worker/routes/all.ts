import { z } from "zod";
import { identity } from "../../core/api/replies/callers.ts";
import { named, text } from "../../core/api/replies/components.ts";
import { type KeyedRoute, type OpenRoute, openRoute, route } from "../http/route.ts";
import { openApiDocument } from "../openapi/document.ts";
import { approvalRoutes } from "./approvals.ts";
import { evaluateAccess } from "./authzen.ts";
import { check } from "./check.ts";
import { getConsole } from "./console.ts";
import { controlRoutes } from "./controls.ts";
import { gateRoutes } from "./gates.ts";
import { importCalls } from "./imports.ts";
import { ledgerRoutes } from "./ledger.ts";
import { getMetrics } from "./metrics.ts";
import { reportOutcomes } from "./outcomes.ts";
import { sessionRoutes } from "./sessions.ts";
import { getSummary } from "./summary.ts";

// Every route, by its operation id.

let documentText: string | undefined;

export const OPEN_ROUTES: Record<string, OpenRoute> = {
  getHealth: openRoute({
    endpoint: "GET /health",
    summary: "Whether the worker is running",
    reply: named("Health", () => z.object({ ok: z.literal(true) })),
    handle: () => ({ ok: true as const }),
  }),
  getOpenApi: openRoute({
    endpoint: "GET /openapi.json",
    summary: "This document",
    reply: named("OpenApiDocument", () => z.record(text(), z.unknown())),
    handle() {
      documentText ??= JSON.stringify(openApiDocument({ ...OPEN_ROUTES, ...KEYED_ROUTES }));
      return new Response(documentText, { headers: { "content-type": "application/json" } });
    },
  }),
  getConsole,
};

export const KEYED_ROUTES: Record<string, KeyedRoute> = {
  getIdentity: route({
    endpoint: "GET /me",
    summary: "The caller's name, scopes and gates",
    scopes: [],
    reply: identity,
    handle({ fleet, principal }) {
      const { name, kind, id, scopes } = principal;
      return { name, kind, id, scopes, gates: fleet.all(principal).map((gate) => gate.name) };
    },
  }),
  check,
  evaluateAccess,
  reportOutcomes,
  ...sessionRoutes,
  ...approvalRoutes,
  ...gateRoutes,
  getSummary,
  ...controlRoutes,
  ...ledgerRoutes,
  importCalls,
  getMetrics,
};
