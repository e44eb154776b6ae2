import * as z from "zod/mini";
import en from "zod/v4/locales/en.js";
import { readJson } from "../cli/project/files.ts";
import { LIMITS } from "../core/limits.ts";

// zod/mini loads quickly, and the hook reads this file before each tool call. It needs a locale for its messages.
z.config(en());

const idSchema = z.string().check(z.minLength(1), z.maxLength(LIMITS.idLength));

const commandSchema = z.tuple(
  [z.string().check(z.minLength(1))],
  z.string(),
  'expected a program and its arguments, such as ["node", "evidence.js"]',
);
export type CommandLine = z.infer<typeof commandSchema>;

// Reject patterns that look like regular expressions or permission rules. They would match no tool, so a later entry
// might allow the tool that they were meant to stop.
const patternSchema = idSchema.check(
  z.regex(
    /^(?!.*_\.\*|\.\*)[^\s\p{C}|,()[\]{}^$?+\\]+$/u,
    'expected a tool\'s name, with "*" for any text; put several names in a list',
  ),
);

const asList = z.transform((match: unknown) => (typeof match === "string" ? [match] : match));

const sessionSchema = z
  .strictObject({
    id: idSchema,
    actor: z.optional(idSchema),
    read: z.optional(commandSchema),
    refresh: z.optional(z.enum(["stale", "always"])),
  })
  .check(z.refine(({ read, refresh }) => refresh !== "always" || read !== undefined, 'refresh "always" needs "read"'));

const routeSchema = z
  .strictObject({
    match: z.pipe(asList, z.array(patternSchema).check(z.minLength(1))),
    always: z.optional(z.enum(["allow", "deny"])),
    gate: z.optional(idSchema),
    evidence: z.optional(commandSchema),
    probes: z.optional(z.array(idSchema)),
    session: z.optional(sessionSchema),
  })
  .check(
    z.refine(
      ({ match: _, always, ...gated }) => (always ? Object.keys(gated).length === 0 : gated.gate !== undefined),
      'expected either "gate" with its settings, or "always" alone',
    ),
  );

const fileSchema = z.strictObject({
  version: z.literal(1, "expected 1, the only version that this margingate reads"),
  tools: z.array(routeSchema).check(z.minLength(1)),
});

export type Route = z.infer<typeof routeSchema>;

export async function readRoutesFile(path: string): Promise<Route[]> {
  const file = await readJson(path, fileSchema);
  if (!file) throw new Error(`there is no file ${path}. Create it, or correct --config.`);
  return file.tools;
}
