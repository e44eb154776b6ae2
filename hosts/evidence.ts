import { z } from "zod";
import { checkRequestSchema } from "../core/decide/request.ts";
import { actorsSchema } from "../core/world/types.ts";
import { askCommand, type CommandOptions } from "./commands.ts";
import type { CommandLine } from "./routes-file.ts";

const evidenceSchema = checkRequestSchema
  .pick({ context: true, doer: true, group: true, metadata: true, hypotheses: true, predictions: true })
  .extend(checkRequestSchema.pick({ probePredictions: true, versions: true }).shape)
  .extend({ score: z.number().optional() });
export type Evidence = z.infer<typeof evidenceSchema>;

const worldSchema = z.strictObject({ actors: actorsSchema, state: z.unknown() });

export function askEvidence(command: CommandLine, input: unknown, options: CommandOptions): Promise<Evidence> {
  return askCommand(command, input, evidenceSchema, options);
}

export function askWorld(command: CommandLine, options: CommandOptions): Promise<z.infer<typeof worldSchema>> {
  return askCommand(command, {}, worldSchema, options);
}
