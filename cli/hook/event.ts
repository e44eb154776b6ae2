import { z } from "zod";
import { checkRequestSchema, idSchema } from "../../core/decide/request.ts";
import { LIMITS } from "../../core/limits.ts";
import { parseJson } from "../project/files.ts";

const eventSchema = z.looseObject({
  hook_event_name: z.literal("PreToolUse"),
  session_id: idSchema.optional(),
  cwd: z.string().optional(),
  permission_mode: z.string().optional(),
  tool_name: idSchema,
  tool_input: checkRequestSchema.shape.candidates.element.shape.args.unwrap(),
});
export type ToolEvent = z.infer<typeof eventSchema>;

/** What Claude Code writes to a hook's standard input. */
export async function readEvent(): Promise<ToolEvent> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > LIMITS.evidenceBodyBytes)
      throw new Error(`the input is over ${LIMITS.evidenceBodyBytes / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return parseJson("the input", new TextDecoder().decode(Buffer.concat(chunks)), eventSchema);
}
