import { Hono } from "hono";
import type { Deployment } from "../core/artefact/deployment.ts";
import type { Env } from "./env.ts";
import { Fleet } from "./fleet.ts";
import { admit } from "./http/admission.ts";
import { authenticate } from "./http/auth.ts";
import type { App, AppEnv } from "./http/context.ts";
import { Problem, replyToError } from "./http/problem.ts";
import { mount } from "./http/route.ts";
import { KEYED_ROUTES, OPEN_ROUTES } from "./routes/all.ts";
import { EVALUATION_PATH, echoRequestId } from "./routes/authzen.ts";

export function createApp(deployment: Deployment): App {
  const fleet = new Fleet(deployment);
  const app = new Hono<AppEnv>();
  mount(app, fleet, OPEN_ROUTES);
  app.all("/console/", (c) => c.redirect("../console"));
  app.use(EVALUATION_PATH, echoRequestId);

  // Every route from here on needs a key or a signed-in person.
  app.use(authenticate, admit);
  mount(app, fleet, KEYED_ROUTES);

  app.notFound((c) =>
    new Problem(
      "NotFound",
      `there is no route ${c.req.method} ${c.req.path.slice(0, 256)}. GET /openapi.json lists the routes`,
    ).reply(),
  );
  app.onError(replyToError);
  return app;
}

export function createWorker(deployment: Deployment): ExportedHandler<Env> {
  return { fetch: createApp(deployment).fetch };
}
