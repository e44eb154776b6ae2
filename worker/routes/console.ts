import { etag } from "hono/etag";
import page from "#console";
import { openRoute } from "../http/route.ts";

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": `${page.policy}; frame-ancestors 'none'`,
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cache-control": "no-cache",
};

/** The page contains code and no data, so it needs no key. */
export const getConsole = openRoute({
  endpoint: "GET /console",
  summary: "The operators' web page",
  reply: "text/html",
  middleware: etag(),
  handle: () => new Response(page.html, { headers: HEADERS }),
});
