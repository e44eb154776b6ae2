// From protocol version 2026-07-28, a request must repeat parts of its body in headers, or the server refuses it.
import { isRecord } from "../../core/json.ts";
import type { JsonSource } from "./json-source.ts";
import type { Message } from "./messages.ts";

const NAMED_BY: [method: RegExp, field: string][] = [
  [/^(tools\/call|prompts\/get|events\/(poll|stream|subscribe|unsubscribe))$/, "name"],
  [/^resources\/read$/, "uri"],
  [/^tasks\/(get|update|cancel)$/, "taskId"],
];

/** The protocol version that a request names. Undefined in the older versions, which use a handshake. */
export function versionOf({ params }: Message): string | undefined {
  return params?.get("_meta")?.get("io.modelcontextprotocol/protocolVersion")?.string;
}

function encoded(value: string): string {
  const isPlain = /^[\t -~]+$/.test(value) && value === value.trim() && !/^=\?base64\?.*\?=$/.test(value);
  return isPlain ? value : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}

export function routingHeaders(request: Message): Record<string, string> {
  const { method = "", params } = request;
  const version = versionOf(request);
  if (version === undefined) return {};
  const [, field] = NAMED_BY.find(([methods]) => methods.test(method)) ?? [];
  const name = field && params?.get(field)?.string;
  return {
    "mcp-protocol-version": version,
    "mcp-method": method,
    ...(name !== undefined && { "mcp-name": encoded(name) }),
  };
}

function headerValue(argument: JsonSource): string | undefined {
  const value = argument.parse();
  const hasNoForm =
    typeof value === "object" || (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER);
  return hasNoForm ? undefined : encoded(String(value));
}

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_TYPES: unknown[] = ["string", "integer", "boolean"];
const SUBSCHEMA_KEYWORDS =
  /^(items|prefixItems|contains|additionalProperties|unevaluated(Properties|Items)|propertyNames|(one|any|all)Of|not|if|then|else)$/;
const SCHEMA_MAP_KEYWORDS = /^(properties|patternProperties|dependentSchemas|\$defs|definitions)$/;

/** Why a tool's `x-mcp-header` annotations are invalid, if they are. An HTTP client must hide such a tool. */
export function faultOfAnnotations(inputSchema?: JsonSource): string | undefined {
  const names = new Set<string>();
  const queue = [{ schema: inputSchema?.parse(), place: "root" }];
  for (const { schema, place } of queue) {
    if (!isRecord(schema)) continue;
    const name = schema["x-mcp-header"];
    if (name !== undefined) {
      if (place !== "property") return 'an x-mcp-header is on a schema that is not reached through "properties" alone';
      if (typeof name !== "string" || !HEADER_NAME.test(name)) return "an x-mcp-header is not a valid header name";
      if (!HEADER_TYPES.includes(schema.type)) return "an x-mcp-header is not on a string, an integer or a boolean";
      if (names.has(name.toLowerCase())) return "an x-mcp-header is used twice";
      names.add(name.toLowerCase());
    }
    for (const [keyword, value] of Object.entries(schema)) {
      const inner = SCHEMA_MAP_KEYWORDS.test(keyword)
        ? Object.values(value ?? {})
        : SUBSCHEMA_KEYWORDS.test(keyword)
          ? [value].flat()
          : [];
      const isPlain = keyword === "properties" && place !== "elsewhere";
      for (const each of inner) queue.push({ schema: each, place: isPlain ? "property" : "elsewhere" });
    }
  }
  return undefined;
}

/** The headers for the arguments that a tool's schema annotates with `x-mcp-header`. */
export function argumentHeaders(schema?: JsonSource, argument?: JsonSource): Record<string, string> {
  if (!schema || !argument) return {};
  const name = schema.get("x-mcp-header")?.string;
  const value = name && headerValue(argument);
  const inner = schema.get("properties")?.members ?? [];
  return Object.assign(
    value ? { [`mcp-param-${name}`]: value } : {},
    ...inner.map(({ key = "", value }) => argumentHeaders(value, argument.get(key))),
  );
}
