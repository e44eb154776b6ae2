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

/** Runs before authentication, since an error reply must include the id too. */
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

/** Copies the subject and resource into metadata, so that rules can read them and an approval covers only them. */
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

/** Rewrites an error to name the AuthZEN field that the caller sent, not the field of the translated check. */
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

const DESCRIPTION = `\`subject.id\` is the doer. Send "default" if your episodes name no doer. \`action\` is the only
candidate, and its \`properties\` are the arguments. \`context\` is the context.

There are two ways to name the gate. Either \`resource.type\` is "gate" and \`resource.id\` is the gate's name, or
\`resource.type\` is the gate's name. In the second case, the check's \`metadata\` gains \`subject.type\`, \`subject.id\`,
\`resource.id\` and, as JSON, \`subject.properties\` and \`resource.properties\`. Rules can read those values, and an
approval covers only that subject and resource.

Unknown fields are ignored. The route departs from the specification in two ways. First, errors are problem documents.
Second, a resource property that has the name of a check's field, such as \`session\` or \`overrideToken\`, is read as
that field. This includes the candidate's \`score\`, but not \`turn\`.`;

export const evaluateAccess = route({
  endpoint: `POST ${EVALUATION_PATH}`,
  summary: "Send a check in the OpenID AuthZEN format",
  description: DESCRIPTION,
  scopes: ["check"],
  headers: () =>
    z.object({
      traceparent: traceparent(),
      "X-Request-ID": text().max(LIMITS.idLength).optional().describe("The reply echoes this header."),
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
