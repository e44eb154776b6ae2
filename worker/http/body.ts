import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { LIMITS } from "../../core/limits.ts";
import { within } from "../time.ts";
import { hasScope } from "./auth.ts";
import type { AppEnv } from "./context.ts";
import { Problem } from "./problem.ts";

const DISCARD_MS = 2000;

function limitTo(maxSize: number): MiddlewareHandler {
  const detail = `a request body may be ${maxSize / 2 ** 20} MiB at most with this key`;
  return bodyLimit({
    maxSize,
    async onError(c) {
      // A connection that closes on unread bytes is reset, and the sender would never see why.
      const unread = c.req.raw.body;
      if (unread && !unread.locked)
        await within(DISCARD_MS, "the sender", unread.pipeTo(new WritableStream())).catch(() => {});
      return new Problem("BodyTooLarge", detail).reply();
    },
  });
}

const ordinary = limitTo(LIMITS.bodyBytes);
const withEvidence = limitTo(LIMITS.evidenceBodyBytes);

export const limitSize: MiddlewareHandler<AppEnv> = (c, next) => {
  // Merely looking at `body` makes a stream of it, which is slower to read. The runtime holds a sender to its length.
  if (Number(c.req.header("content-length")) <= LIMITS.bodyBytes && !c.req.header("transfer-encoding")) return next();
  return (hasScope(c.get("key"), "evidence") ? withEvidence : ordinary)(c, next);
};
