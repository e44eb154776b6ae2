import { isRecord } from "../../core/json.ts";

type Fields = Record<string, unknown>;

export interface Span {
  traceId: string;
  spanId: string;
  parentId: string;
  name: string;
  /** In nanoseconds. */
  start: number;
  attributes: Map<string, unknown>;
}

const recordsIn = (list: unknown): Fields[] => (Array.isArray(list) ? list.filter(isRecord) : []);
const entriesOf = (list: unknown) =>
  recordsIn(list).map(({ key, value }): [string, unknown] => [`${key}`, plain(value)]);

/** OTLP wraps each value in the name of its type, and writes a 64-bit integer as text. */
function plain(wrapped: unknown): unknown {
  const { stringValue, boolValue, intValue, doubleValue, arrayValue, kvlistValue, bytesValue } = Object(wrapped);
  if (arrayValue) return recordsIn(arrayValue.values).map(plain);
  if (kvlistValue) return Object.fromEntries(entriesOf(kvlistValue.values));
  if (intValue !== undefined) return Number.isSafeInteger(Number(intValue)) ? Number(intValue) : intValue;
  return stringValue ?? boolValue ?? doubleValue ?? bytesValue ?? null;
}

/** The spans of an OTLP request or of Grafana Tempo's export, in the order in which they began. */
export function spansIn(document: unknown): Span[] {
  const { resourceSpans, resource_spans, batches } = Object(Object(document).trace ?? document);
  const resources = resourceSpans ?? resource_spans ?? batches;
  if (!Array.isArray(resources)) throw new Error("expected OTLP's JSON, with resourceSpans or batches");
  const scopes = recordsIn(resources).flatMap((resource) =>
    recordsIn(resource.scopeSpans ?? resource.scope_spans ?? resource.instrumentationLibrarySpans),
  );
  const spans = scopes.flatMap((scope) => recordsIn(scope.spans));
  return spans
    .map((span) => ({
      traceId: String(span.traceId ?? span.trace_id ?? ""),
      spanId: String(span.spanId ?? span.span_id ?? ""),
      parentId: String(span.parentSpanId ?? span.parent_span_id ?? ""),
      name: String(span.name),
      start: Number(span.startTimeUnixNano ?? span.start_time_unix_nano),
      attributes: new Map(entriesOf(span.attributes)),
    }))
    .sort((a, b) => a.start - b.start);
}
