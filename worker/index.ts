import { Hono } from "hono";
import type { Identity } from "../core/api/replies.ts";
import type { Deployment } from "../core/artefact/deployment.ts";
import type { Env } from "./env.ts";
import { Fleet } from "./fleet.ts";
import { admit } from "./http/admission.ts";
import { authenticate } from "./http/auth.ts";
import { type App, type AppEnv, json } from "./http/context.ts";
import { Problem, replyToError } from "./http/problem.ts";
import { approvalRoutes } from "./routes/approvals.ts";
import { authzenRoutes, EVALUATION_PATH, echoRequestId } from "./routes/authzen.ts";
import { checkRoutes } from "./routes/check.ts";
import { consoleRoutes } from "./routes/console.ts";
import { controlRoutes } from "./routes/controls.ts";
import { gateRoutes } from "./routes/gates.ts";
import { ledgerRoutes } from "./routes/ledger.ts";
import { metricsRoutes } from "./routes/metrics.ts";
import { openApiRoutes } from "./routes/openapi.ts";
import { outcomeRoutes } from "./routes/outcomes.ts";
import { sessionRoutes } from "./routes/sessions.ts";

const KEYED_ROUTES = [
  checkRoutes,
  authzenRoutes,
  outcomeRoutes,
  sessionRoutes,
  approvalRoutes,
  gateRoutes,
  controlRoutes,
  ledgerRoutes,
  metricsRoutes,
];

export function createApp(deployment: Deployment): App {
  const fleet = new Fleet(deployment);
  const app = new Hono<AppEnv>();
  app.get("/health", () => json({ ok: true }));
  openApiRoutes(app);
  consoleRoutes(app);
  app.use(EVALUATION_PATH, echoRequestId);

  // Every route from here on needs a key or a signed-in person.
  app.use(authenticate, admit);
  app.get("/me", (c) => {
    const principal = c.get("principal");
    const { name, kind, id, scopes } = principal;
    return json<Identity>({ name, kind, id, scopes, gates: fleet.all(principal).map((gate) => gate.name) });
  });
  for (const addRoutes of KEYED_ROUTES) addRoutes(app, fleet);

  app.notFound((c) => new Problem("NotFound", `there is no route ${c.req.method} ${c.req.path.slice(0, 256)}`).reply());
  app.onError(replyToError);
  return app;
}

export function createWorker(deployment: Deployment): ExportedHandler<Env> {
  return { fetch: createApp(deployment).fetch };
}
