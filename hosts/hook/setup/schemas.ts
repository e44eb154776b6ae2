import { z } from "zod";

export const timeout = z.number().positive().optional();

/** A hook of type "command", which is the default type in some agents, must have a command. */
export const hookSchema = z
  .looseObject({ type: z.string().optional(), command: z.string().optional(), timeout })
  .refine(({ type = "command", command }) => type !== "command" || command !== undefined, 'expected a "command"');

/** An event's list, where each item is a matcher with its hooks. */
export function groupsSchema(type: z.ZodType = z.string()) {
  const hook = hookSchema.and(z.looseObject({ type }));
  return z.array(z.looseObject({ matcher: z.string().optional(), hooks: z.array(hook) }));
}
