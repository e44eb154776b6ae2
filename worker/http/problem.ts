import { PROBLEM_STATUS, type ProblemCode, type ProblemDocument } from "../../core/api/replies/problems.ts";
import { messageOf } from "../../core/errors.ts";
import { toJson } from "../../core/json.ts";
import { log } from "../log.ts";
import { StorageUnavailable } from "../storage/reach.ts";

const HEADERS: Partial<Record<ProblemCode, Record<string, string>>> = {
  Unauthorized: { "www-authenticate": "Bearer" },
  RateLimited: { "retry-after": "10" },
  Unavailable: { "retry-after": "1" },
};

/** An HTTP error. When a route throws it, it becomes the reply. */
export class Problem extends Error {
  readonly code: ProblemCode;
  readonly field?: string;
  private headers?: Record<string, string>;

  constructor(code: ProblemCode, detail: string, field?: string) {
    super(detail);
    this.code = code;
    this.field = field;
  }

  retryAfter(seconds: number): this {
    this.headers = { "retry-after": String(seconds) };
    return this;
  }

  reply(extensions: object = {}): Response {
    const { code, field, message: detail } = this;
    const status = PROBLEM_STATUS[code];
    const title = code.replace(/(?<=.)[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
    const document: ProblemDocument = { type: `urn:margingate:problem:${code}`, title, status, code, detail, field };
    return new Response(toJson({ ...document, ...extensions }), {
      status,
      headers: {
        "content-type": "application/problem+json",
        "cache-control": "no-store",
        ...HEADERS[code],
        ...this.headers,
      },
    });
  }
}

export function replyToError(error: unknown): Response {
  if (error instanceof Problem) return error.reply();
  const unavailable = error instanceof StorageUnavailable;
  log("error", unavailable ? "storage.unavailable" : "request.failed", { cause: messageOf(error) });
  if (unavailable) return new Problem("Unavailable", error.message).reply();
  return new Problem("InternalError", "the request failed; the worker's log has the cause").reply();
}
