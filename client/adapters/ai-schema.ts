import { asSchema, type FlexibleSchema, jsonSchema } from "ai";
import { isRecord, sameJson } from "../json.ts";
import { withDefaultsOf } from "./defaults.ts";

const proposals = new WeakMap<object, unknown>();

/** The model's original arguments, given the result of parsing them with a `repeatable` schema. */
export function proposalOf(parsed: unknown): unknown {
  return proposals.get(Object(parsed));
}

/**
 * Wraps a schema so that generated defaults survive a pause. On resuming, the SDK parses the stored input again, and
 * drops the call if the result differs. So this writes the defaults into the input, provided that the input then parses
 * to the same value.
 */
export function repeatable(inputSchema: FlexibleSchema): FlexibleSchema {
  const schema = asSchema(inputSchema);
  const parse = schema.validate?.bind(schema);
  if (!parse) return inputSchema;
  const wrapped = jsonSchema(() => schema.jsonSchema, {
    async validate(input) {
      const proposed = structuredClone(input);
      const result = await parse(input);
      if (!result.success || !isRecord(result.value) || !isRecord(input)) return result;
      proposals.set(result.value, proposed);
      const filled = withDefaultsOf(result.value, proposed, proposed);
      if (sameJson(filled, proposed)) return result;
      const again = await parse(filled);
      if (again.success && sameJson(again.value, result.value)) Object.assign(input, filled);
      return result;
    },
  });
  // Inherit from the original, so that other code that reads the tool still sees a zod schema.
  return Object.create(inputSchema, {
    ...Object.getOwnPropertyDescriptors(wrapped),
    // Rebuild it for each request, as the SDK does. Otherwise the model would always see the same generated default.
    jsonSchema: { get: () => asSchema(inputSchema).jsonSchema },
  });
}
