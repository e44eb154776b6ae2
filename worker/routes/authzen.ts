import type { MiddlewareHandler } from "hono";
import { z } from "zod";
import { type AccessRequest, accessRequestSchema, checkProperties } from "../../core/api/authzen.ts";
import { checkReply } from "../../core/api/replies/check.ts";
import { named, text } from "../../core/api/replies/components.ts";
import { LIMITS } from "../../core/limits.ts";
import type { AppEnv } from "../http/context.ts";
import { readBody, validated } from "../http/input.ts";
import { Problem } from "../http/problem.ts";
import { jsonResponse, route } from "../http/route.ts";
import { answerCheck, checkBodySchema, traceparent } from "./check.ts";

export const EVALUATION_PATH = "/access/v1/evaluation";
const REQUEST_ID = new RegExp(`^[ -~]{0,${LIMITS.idLength}}$`);

/** Goes before authentication, since a refusal has to carry the id too. */
export const echoRequestId: MiddlewareHandler<AppEnv> = async (c, next) => {
  const id = c.req.header("x-request-id");
  if (id !== undefined && !REQUEST_ID.test(id)) {
    const detail = `X-Request-ID: expected ${LIMITS.idLength} printable ASCII characters at most`;
    throw new Problem("InvalidRequest", detail, "X-Request-ID");
  }
  await next();
  if (id !== undefined) c.header("x-request-id", id);
};

const namesGateById = ({ resource }: AccessRequest) => resource.type === "gate";

/** Who acts on what, as metadata: rules can then read it, and an approval for one resource covers no other. */
function entitiesOf({ subject, resource }: AccessRequest): Record<string, string> {
  const own = Object.entries(resource.properties ?? {}).filter(([name]) => !Object.hasOwn(checkProperties, name));
  return {
    "subject.type": subject.type,
    "subject.id": subject.id,
    "subject.properties": JSON.stringify(subject.properties ?? {}),
    "resource.id": resource.id,
    "resource.properties": JSON.stringify(Object.fromEntries(own)),
  };
}

function checkOf(request: AccessRequest): unknown {
  const { subject, action, resource, context } = request;
  const fields = Object.entries(resource.properties ?? {}).filter(([name]) => Object.hasOwn(checkProperties, name));
  const { score, ...others } = Object.fromEntries(fields);
  const candidates = [{ name: action.name, args: action.properties, score }];
  const check = { ...others, doer: subject.id, candidates, context };
  if (namesGateById(request)) return { ...check, gate: resource.id };
  return { ...check, gate: resource.type, metadata: { ...resource.properties?.metadata, ...entitiesOf(request) } };
}

const PLACES = new Map([
  ["doer", "subject.id"],
  ["context", "context"],
  ["candidates.0.args", "action.properties"],
  ["candidates.0.score", "resource.properties.score"],
  ["metadata.subject.type", "subject.type"],
  ["metadata.subject.properties", "subject.properties"],
  ["metadata.resource.properties", "resource.properties"],
]);

/** A refusal names the field as the caller wrote it, not as the check has it. */
function relocated(error: unknown, request: AccessRequest): unknown {
  if (!(error instanceof Problem) || error.field === undefined) return error;
  const { code, message, field } = error;
  if (field !== "gate") return new Problem(code, message, PLACES.get(field) ?? `resource.properties.${field}`);
  if (namesGateById(request)) return new Problem(code, message, "resource.id");
  return new Problem(code === "UnknownGate" ? "InvalidRequest" : code, message, "resource.type");
}

/** AuthZEN asks for a 400 where the other routes answer 415. */
function asBadRequest(error: unknown): never {
  const isMediaType = error instanceof Problem && error.code === "UnsupportedMediaType";
  throw isMediaType ? new Problem("InvalidRequest", error.message, "Content-Type") : error;
}

export const evaluateAccess = route({
  endpoint: `POST ${EVALUATION_PATH}`,
  summary: "A check in the form of OpenID AuthZEN",
  scopes: ["check"],
  headers: () =>
    z.object({
      traceparent: traceparent(),
      "X-Request-ID": text().max(LIMITS.idLength).optional().describe("Comes back in the reply."),
    }),
  body: { id: "AccessRequest", schema: accessRequestSchema },
  read: (c) => readBody(c, accessRequestSchema).catch(asBadRequest),
  reply: named("AccessReply", () =>
    z.object({ decision: z.boolean().describe("True only for PASS."), context: checkReply() }),
  ),
  problems: ["UnknownGate"],
  async handle(request) {
    try {
      const { decision, text } = await answerCheck(request, validated(checkBodySchema, checkOf(request.body)));
      return jsonResponse(`{"decision":${decision === "PASS"},"context":${text}}`);
    } catch (error) {
      throw relocated(error, request.body);
    }
  },
});
