import { z } from "zod";

/** The part of JSON Schema that says what a value can hold. */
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
}

export const ANYTHING: Schema = {};

/** What JSON Schema cannot express, or says only by a reference or an intersection, reads as `ANYTHING`. */
export function schemaOf(given: z.ZodType | undefined, io: "input" | "output"): Schema {
  return given ? (z.toJSONSchema(given, { io, unrepresentable: "any" }) as Schema) : ANYTHING;
}

/** With unions flattened. */
export function branchesOf(schema: Schema): Schema[] {
  const { anyOf, oneOf, type } = schema;
  if (Array.isArray(type)) return type.map((one) => ({ ...schema, type: one }));
  return (anyOf ?? oneOf)?.flatMap(branchesOf) ?? [schema];
}

/** What a field holds that the schema does not name; undefined if there can be none. */
export function otherFieldsOf({ type, additionalProperties: others }: Schema): Schema | undefined {
  if (type === undefined || others === true) return ANYTHING;
  return others || undefined;
}
