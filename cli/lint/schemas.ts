import { z } from "zod";
import { isRecord } from "../../core/json.ts";

/** The part of JSON Schema that says what a value can contain. */
export interface Schema {
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  items?: Schema;
  prefixItems?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  /** Set for `z.any()` and `z.unknown()`, to tell them from a check that has no JSON form. */
  untyped?: boolean;
}

export const ANYTHING: Schema = {};

/** How many times a schema that refers to itself is unrolled. */
const REFERENCES_FOLLOWED = 3;

function inlined(node: unknown, root: { $defs?: Record<string, unknown> }, depth: number): unknown {
  if (Array.isArray(node)) return node.map((item) => inlined(item, root, depth));
  if (!isRecord(node)) return node;
  if (typeof node.$ref === "string") {
    const target = node.$ref === "#" ? root : root.$defs?.[node.$ref.replace("#/$defs/", "")];
    return target && depth < REFERENCES_FOLLOWED ? inlined(target, root, depth + 1) : ANYTHING;
  }
  const fields = Object.entries(node).filter(([name]) => name !== "$defs");
  return Object.fromEntries(fields.map(([name, value]) => [name, inlined(value, root, depth)]));
}

/** Converts a zod schema. Intersections, and parts that JSON Schema cannot express, are treated as `ANYTHING`. */
export function schemaOf(given: z.ZodType | undefined, io: "input" | "output"): Schema {
  if (!given) return ANYTHING;
  try {
    const root = z.toJSONSchema(given, {
      io,
      unrepresentable: "any",
      override: ({ zodSchema, jsonSchema }) => {
        const { type, checks = [] } = zodSchema._zod.def;
        if ((type === "any" || type === "unknown") && checks.length === 0) jsonSchema.untyped = true;
      },
    });
    return inlined(root, root, 0) as Schema;
  } catch {
    // Conversion fails if, for example, two parts share an id.
    return ANYTHING;
  }
}

/** A schema's alternatives, with nested unions flattened. */
export function branchesOf(schema: Schema): Schema[] {
  const { anyOf, oneOf, type } = schema;
  if (Array.isArray(type)) return type.map((one) => ({ ...schema, type: one }));
  return (anyOf ?? oneOf)?.flatMap(branchesOf) ?? [schema];
}

/** The schema of a record's values. An object with named fields that merely allows extra ones has none. */
export function otherFieldsOf({ type, properties, additionalProperties: others }: Schema): Schema | undefined {
  return type === undefined || others === true ? ANYTHING : properties ? undefined : others || undefined;
}

export function allowsExtras({ type, additionalProperties }: Schema): boolean {
  return type === undefined || Boolean(additionalProperties);
}
