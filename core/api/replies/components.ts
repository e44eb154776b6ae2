import { z } from "zod";

// The schemas in this folder give the replies their types and the OpenAPI document its components. No reply is parsed
// with them. Each is behind a function, so that none is built at start-up. A late import() would not do: the bundler
// then wraps all of zod for lazy loading, which slows every start.
//
// `describe` speaks to the document's readers. An editor cannot show it, so exported types have doc comments too.

export const components = z.registry<{ id: string }>();

/** A schema that the document names. Give `Value`, and the types that hold it name it too. */
export function named<Value>(id: string, build: () => z.ZodType<Value>): () => z.ZodType<Value> {
  let schema: z.ZodType<Value> | undefined;
  return () => {
    if (!schema) {
      schema = build();
      components.add(schema, { id });
    }
    return schema;
  };
}

export type Infer<Build extends () => z.ZodType> = z.output<ReturnType<Build>>;

/** `z.object` and `extend` return mapped types, which lose the fields' doc comments in the built declarations. */
export function object<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape> {
  return z.object(shape) as z.ZodObject<Shape>;
}

export const text = () => z.string();
export const count = () => z.int().min(0);
export const time = () => z.string().meta({ format: "date-time" });

/** Always there in the type. `undefined` is one of its values, and JSON leaves such a field out. */
export const anything = () => z.unknown().optional() as z.ZodType;

/** A number in the type, as it is in the worker and once a client has read it. */
export const extended = named("ExtendedNumber", () =>
  z.union([z.number(), z.enum(["Infinity", "-Infinity"])]).describe("JSON has no infinities, so they are text."),
) as () => z.ZodType<number>;

export const cursor = () =>
  text().nullable().describe("The next `cursor`; null at the end. A page may be empty before that.");

export const transcript = () =>
  z
    .array(object({ role: text(), name: text().exactOptional(), content: text() }))
    .describe('The messages before the call. A tool\'s call has the role "tool_call", and its result "tool".');
