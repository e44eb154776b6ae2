import { asSchema, type FlexibleSchema, jsonSchema } from "ai";
import { isRecord, sameJson } from "../json.ts";
import { withDefaultsOf } from "./defaults.ts";

const proposals = new WeakMap<object, unknown>();

/** What the model gave, for arguments that a `repeatable` schema has parsed. */
export function proposalOf(parsed: unknown): unknown {
  return proposals.get(Object(parsed));
}

/**
 * The SDK keeps a schema's input, parses it again on resuming, and drops the call if the result differs. So the
 * defaults are written into that input, if it then parses to the same.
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
  // A zod schema stays one for whoever else reads the tool.
  return Object.create(inputSchema, {
    ...Object.getOwnPropertyDescriptors(wrapped),
    // Made anew for each request, as the SDK would, or the model would be shown one generated default for good.
    jsonSchema: { get: () => asSchema(inputSchema).jsonSchema },
  });
}
