import { z } from "zod";
import { components } from "../../core/api/replies/components.ts";
import { outcomesProblem, PROBLEM_STATUS, type ProblemCode, problem } from "../../core/api/replies/problems.ts";
import { outcomeSchema } from "../../core/api/requests.ts";
import { hasScope, SCOPES } from "../../core/scopes.ts";
import manifest from "../../package.json" with { type: "json" };
import { type KeyedRoute, type OpenRoute, type Routes, splitEndpoint } from "../http/route.ts";
import { OVERVIEW } from "./overview.ts";

/** An open route has no scopes, and no input. */
type Operation = Pick<OpenRoute, "endpoint" | "summary" | "description" | "reply"> & Partial<KeyedRoute>;

const KEY_PROBLEMS: ProblemCode[] = ["Unauthorized", "Forbidden", "RateLimited", "InternalError", "Unavailable"];
const INPUT_PROBLEMS: ProblemCode[] = ["InvalidRequest", "LimitExceeded"];
const BODY_PROBLEMS: ProblemCode[] = ["InvalidJson", "BodyTooLarge", "UnsupportedMediaType"];

// In "input" mode, a non-strict object allows extra properties, so replies can gain fields later.
const CONVERSION = { io: "input", unrepresentable: "any" } as const;

const pointer = (id: string) => `#/components/schemas/${id}`;

function content(mediaType: string, schema: z.ZodType) {
  const id = components.get(schema)?.id;
  if (!id) throw new Error("a reply's schema has no name");
  return { [mediaType]: { schema: { $ref: pointer(id) } } };
}

function parameters(place: "query" | "header", fields: z.ZodType | undefined) {
  if (!fields) return [];
  const { properties = {}, required = [] } = z.toJSONSchema(fields, CONVERSION);
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: place,
    required: required.includes(name),
    schema,
  }));
}

function refusals({ endpoint, scopes, query, body, problems = [] }: Operation) {
  const codes = new Set<ProblemCode>([
    ...(scopes ? KEY_PROBLEMS : []),
    ...(query || body ? INPUT_PROBLEMS : []),
    ...(body ? BODY_PROBLEMS : []),
    ...(endpoint.includes("{gate}") ? (["UnknownGate"] as const) : []),
    ...problems,
  ]);
  return [...Map.groupBy(codes, (code) => PROBLEM_STATUS[code])].map(([status, codes]) => {
    const schema = codes.includes("OutcomesRefused") ? outcomesProblem : problem;
    return [status, { description: codes.join(", "), content: content("application/problem+json", schema()) }];
  });
}

/** OpenAPI reads a list of requirements as alternatives. */
function security({ scopes }: Operation) {
  if (!scopes) return [];
  const enough = SCOPES.filter((held) => scopes.some((scope) => hasScope({ scopes: [held] }, scope)));
  return scopes.length === 0 ? [{ key: [] }] : enough.map((scope) => ({ key: [scope] }));
}

function requestBody({ id, schema }: NonNullable<Operation["body"]>) {
  components.add(schema, { id });
  // The worker reads a missing body as {}.
  return { required: !schema.safeParse({}).success, content: content("application/json", schema) };
}

function describe(operationId: string, operation: Operation) {
  const { endpoint, summary, description, query, headers, body, reply } = operation;
  const inPath = [...endpoint.matchAll(/{(\w+)}/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const answer =
    typeof reply === "string" ? { [reply]: { schema: { type: "string" } } } : content("application/json", reply());
  return {
    operationId,
    summary,
    description,
    security: security(operation),
    parameters: [...inPath, ...parameters("query", query), ...parameters("header", headers?.())],
    requestBody: body && requestBody(body),
    responses: { 200: { description: "OK", content: answer }, ...Object.fromEntries(refusals(operation)) },
  };
}

export function openApiDocument(routes: Routes) {
  // An outcome is not a request body by itself, but it appears twice in one, so give it a name.
  components.add(outcomeSchema, { id: "Outcome" });
  const paths: Record<string, Record<string, unknown>> = {};
  for (const [operationId, operation] of Object.entries(routes)) {
    const { method, path } = splitEndpoint(operation.endpoint);
    paths[path] = { ...paths[path], [method.toLowerCase()]: describe(operationId, operation) };
  }
  const { schemas } = z.toJSONSchema(components, { ...CONVERSION, uri: pointer });
  return {
    openapi: "3.1.0",
    info: { title: manifest.name, version: manifest.version, description: `${manifest.description}\n\n${OVERVIEW}` },
    paths,
    components: {
      schemas: Object.fromEntries(Object.entries(schemas).map(([id, { $id, $schema, ...schema }]) => [id, schema])),
      securitySchemes: {
        key: { type: "http", scheme: "bearer", description: "A key from `margingate key add`, or a person's JWT." },
      },
    },
  };
}
