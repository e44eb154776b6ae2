import { z } from "zod";
import { PROBLEM_STATUS, type ProblemCode } from "../../core/api/replies.ts";
import { hasScope, SCOPES } from "../../core/scopes.ts";
import manifest from "../../package.json" with { type: "json" };
import { outcomesProblem, problem } from "./caller-schemas.ts";
import { components } from "./components.ts";
import { OPERATIONS, type Operation } from "./operations.ts";

const KEY_PROBLEMS: ProblemCode[] = ["Unauthorized", "Forbidden", "RateLimited", "InternalError", "Unavailable"];
const INPUT_PROBLEMS: ProblemCode[] = ["InvalidRequest", "LimitExceeded"];
const BODY_PROBLEMS: ProblemCode[] = ["InvalidJson", "BodyTooLarge", "UnsupportedMediaType"];

// As input, an object that is not strict stays open, which lets a reply gain fields.
const CONVERSION = { io: "input", unrepresentable: "any" } as const;

const pointer = (id: string) => `#/components/schemas/${id}`;

function content(mediaType: string, schema: () => z.ZodType) {
  const id = components.get(schema())?.id;
  if (!id) throw new Error("a body's or a reply's schema has no name");
  return { [mediaType]: { schema: { $ref: pointer(id) } } };
}

function parameters(place: "query" | "header", fields: z.ZodObject | undefined) {
  if (!fields) return [];
  const { properties = {}, required = [] } = z.toJSONSchema(fields, CONVERSION);
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: place,
    required: required.includes(name),
    schema,
  }));
}

function refusals({ route, scopes, query, body, problems = [] }: Operation) {
  const codes = new Set<ProblemCode>([
    ...(scopes === "no key" ? [] : KEY_PROBLEMS),
    ...(query || body ? INPUT_PROBLEMS : []),
    ...(body ? BODY_PROBLEMS : []),
    ...(route.includes("{gate}") ? (["UnknownGate"] as const) : []),
    ...problems,
  ]);
  return [...Map.groupBy(codes, (code) => PROBLEM_STATUS[code])].map(([status, codes]) => {
    const schema = codes.includes("OutcomesRefused") ? outcomesProblem : problem;
    return [status, { description: codes.join(", "), content: content("application/problem+json", schema) }];
  });
}

/** OpenAPI reads a list of requirements as alternatives. */
function security({ scopes }: Operation) {
  if (scopes === "no key") return [];
  const enough = SCOPES.filter((held) => scopes.some((scope) => hasScope({ scopes: [held] }, scope)));
  return scopes.length === 0 ? [{ key: [] }] : enough.map((scope) => ({ key: [scope] }));
}

function describe(operationId: string, operation: Operation) {
  const { route, summary, query, headers, body, reply } = operation;
  const inPath = [...route.matchAll(/{(\w+)}/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const answer =
    typeof reply === "string" ? { [reply]: { schema: { type: "string" } } } : content("application/json", reply);
  return {
    operationId,
    summary,
    security: security(operation),
    parameters: [...inPath, ...parameters("query", query), ...parameters("header", headers?.())],
    // The worker reads a missing body as {}.
    requestBody: body && { required: !body().safeParse({}).success, content: content("application/json", body) },
    responses: { 200: { description: "OK", content: answer }, ...Object.fromEntries(refusals(operation)) },
  };
}

export function openApiDocument() {
  const paths: Record<string, Record<string, unknown>> = {};
  for (const [operationId, operation] of Object.entries(OPERATIONS)) {
    const [method, path] = operation.route.split(" ") as [string, string];
    paths[path] = { ...paths[path], [method.toLowerCase()]: describe(operationId, operation) };
  }
  const { schemas } = z.toJSONSchema(components, { ...CONVERSION, uri: pointer });
  return {
    openapi: "3.1.0",
    info: { title: manifest.name, version: manifest.version, description: manifest.description },
    paths,
    components: {
      schemas: Object.fromEntries(Object.entries(schemas).map(([id, { $id, $schema, ...schema }]) => [id, schema])),
      securitySchemes: {
        key: { type: "http", scheme: "bearer", description: "A key from `margingate key add`, or a person's JWT." },
      },
    },
  };
}
