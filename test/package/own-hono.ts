import { Hono } from "hono";
import { createApp } from "margingate/worker";

// A user's worker that serves the gate beside routes of its own. check-package.sh compiles it against the package.

declare const deployment: Parameters<typeof createApp>[0];

export default new Hono().route("/gate", createApp(deployment));

// @ts-expect-error The app has its type.
createApp(deployment).misspelt;
