import { z } from "zod";

// The schemas in this folder define the reply types and the OpenAPI components. They never parse a reply. Each schema
// is wrapped in a function, so that none is built at start-up. A dynamic import() would be worse: the bundler would
// wrap all of zod for lazy loading, which slows every start.
//
// `describe` text appears in the OpenAPI document. Editors cannot show it, so exported types have doc comments too.

export const components = z.registry<{ id: string }>();

/** A schema with a name in the OpenAPI document. Pass `Value` so that types which contain it show its name too. */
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

/** Typed as required, with `undefined` among its values. JSON omits the field when it is undefined. */
export const anything = () => z.unknown().optional() as z.ZodType;

/** A number that may be infinite. It is typed as a number, since clients convert the strings when they read a reply. */
export const extended = named("ExtendedNumber", () =>
  z
    .union([z.number(), z.enum(["Infinity", "-Infinity"])])
    .describe("JSON has no infinities, so they are sent as strings."),
) as () => z.ZodType<number>;

export const cursor = () =>
  text()
    .nullable()
    .describe("Pass this as `cursor` to get the next page. Null after the last page. Earlier pages may be empty.");

export const transcript = () =>
  z
    .array(object({ role: text(), name: text().exactOptional(), content: text() }))
    .describe('The messages before the call. A tool\'s call has the role "tool_call", and its result "tool".');
